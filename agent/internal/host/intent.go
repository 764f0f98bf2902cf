package host

import (
	"context"
	"fmt"

	"github.com/tare-k8s/tare/agent/internal/device"
)

// withoutCap settles the intents that set no cap: an empty one lifts any there is, and a senseless one changes nothing.
func withoutCap(ctx context.Context, control device.Control, intent device.Intent) (device.Result, bool) {
	// Written this way round to catch NaN.
	if valid := intent.Watts >= 0 && intent.Percent >= 0; !valid {
		message := fmt.Sprintf("%g W or %g%% is no cap: give a positive number", intent.Watts, intent.Percent)
		return device.Result{Backend: device.NoBackend, Outcome: device.Error, Message: message}, true
	}
	if intent != (device.Intent{}) {
		return device.Result{}, false
	}
	result := control.Restore(ctx)
	if result.Outcome == device.Applied {
		result.Outcome = device.None
	}
	return result, true
}

func through(backend string, result device.Result) device.Result {
	result.Backend = backend
	if result.Outcome == device.None {
		result.Backend = device.NoBackend
	}
	return result
}
