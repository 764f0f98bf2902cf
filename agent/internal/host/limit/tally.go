package limit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tare-k8s/tare/agent/internal/device"
)

// maxLines bounds a message: a node may have hundreds of cpufreq policies, all failing alike.
const maxLines = 8

// tally folds the fates of many knobs into one result, whose outcome is the worst of them.
type tally struct {
	failures []string
	broken   bool
	settings []string
	devices  map[string][]string
}

func (t *tally) fail(id string, err error) {
	t.failures = append(t.failures, fmt.Sprintf("%s: %v", id, err))
	t.broken = t.broken || !errors.Is(err, ErrBlocked)
}

func (t *tally) succeed(id, setting string) {
	if t.devices == nil {
		t.devices = map[string][]string{}
	}
	if t.devices[setting] == nil {
		t.settings = append(t.settings, setting)
	}
	t.devices[setting] = append(t.devices[setting], id)
}

func (t *tally) result() device.Result {
	lines := slices.Clone(t.failures)
	for _, setting := range t.settings {
		who := t.devices[setting][0]
		if n := len(t.devices[setting]); n > 1 {
			who = fmt.Sprintf("%d devices", n)
		}
		lines = append(lines, who+" at "+setting)
	}
	if more := len(lines) - maxLines; more > 0 {
		lines = append(lines[:maxLines], fmt.Sprintf("and %d more", more))
	}
	result := device.Result{Outcome: device.None, Message: strings.Join(lines, "; ")}
	switch {
	case t.broken:
		result.Outcome = device.Error
	case len(t.failures) > 0:
		result.Outcome = device.Blocked
	case len(t.settings) > 0:
		result.Outcome = device.Applied
	}
	return result
}

func failure(err error) device.Result {
	return device.Result{Outcome: device.Error, Message: err.Error()}
}
