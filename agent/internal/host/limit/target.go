package limit

import (
	"fmt"
	"math"

	"github.com/tare-k8s/tare/agent/internal/device"
)

// registerMax is the most that RAPL's 15 bits hold at 1/8 W. The driver masks a larger value, so 4096 W would be 0.
const registerMax = 4095 * Watt

// Target picks a knob's setting, given its original.
type Target func(knob Knob, original Setting) (Setting, error)

// Power is the Target of an intent. Full power is the original, which may lie above or below the stated maximum:
// a cap never gives a device more than its owner did, and lifting it never leaves less.
func Power(intent device.Intent) Target {
	return func(knob Knob, original Setting) (Setting, error) {
		full := original.Value
		if original.Off || full == 0 {
			full = max(full, knob.Max)
		}
		var want float64
		switch {
		case intent.Watts > 0:
			want = intent.Watts * Watt / float64(max(knob.Parts, 1))
		case intent.Percent >= 100:
			return original, nil
		case knob.Max > 0:
			want = intent.Percent * float64(knob.Max) / 100
		case full > 0:
			want = intent.Percent * float64(full) / 100
		default:
			return original, fmt.Errorf("%w: no maximum is known to take %g%% of: give the cap in watts", ErrBlocked, intent.Percent)
		}
		// Drivers take 0 for "default" or "no limit".
		want = math.Round(max(want, float64(knob.Min), Watt))
		if want > registerMax || full > 0 && want >= float64(full) {
			return original, nil
		}
		return Setting{Value: int64(want)}, nil
	}
}
