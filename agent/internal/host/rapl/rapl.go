// Package rapl finds the CPU packages of the kernel's powercap tree:
// their long-term limits and their energy counters.
package rapl

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tare-k8s/tare/agent/internal/host/limit"
	"github.com/tare-k8s/tare/agent/internal/host/meter"
	"github.com/tare-k8s/tare/agent/internal/host/sysfile"
)

// A zone's index is no socket number, and psys is top-level too: only the name tells a package.
var packageName = regexp.MustCompile(`^(package-\d+)(-die-\d+)?$`)

// The patterns leave out intel-rapl-mmio, which is a second view of the same packages.
var places = []string{"class/powercap/intel-rapl:*", "devices/virtual/powercap/intel-rapl/intel-rapl:*"}

type zone struct {
	sysfile.Dir
	name, socket string
}

// Find lists the packages under the root of sysfs. AMD's have a sensor and no knob.
func Find(sys sysfile.Dir) ([]limit.Knob, []meter.Sensor) {
	var zones []zone
	seen := map[string]bool{}
	dies := map[string]int64{}
	for _, place := range places {
		for _, dir := range sys.Glob(place) {
			if match := packageName.FindStringSubmatch(dir.Text("name")); match != nil && !seen[match[0]] {
				seen[match[0]] = true
				dies[match[1]]++
				zones = append(zones, zone{Dir: dir, name: match[0], socket: match[1]})
			}
		}
	}
	var knobs []limit.Knob
	var sensors []meter.Sensor
	capped := false
	for _, z := range zones {
		if constraint, ok := z.longTerm(); ok {
			capped = true
			knobs = append(knobs, z.knob(constraint, dies[z.socket]))
		} else {
			knobs = append(knobs, limit.Broken(z.name, fmt.Errorf("%w: %s has no long_term limit", limit.ErrBlocked, z.Path)))
		}
		if z.Has("energy_uj") {
			sensors = append(sensors, meter.Sensor{
				ID:          z.name,
				Microjoules: func() (int64, error) { return z.Int("energy_uj") },
				Wrap:        z.Optional("max_energy_range_uj"),
			})
		}
	}
	if !capped {
		return nil, sensors
	}
	return knobs, sensors
}

// longTerm is the prefix of the constraint's files. Indices shift where a limit is missing.
func (z zone) longTerm() (string, bool) {
	names := z.Glob("constraint_*_name")
	for _, file := range names {
		name := filepath.Base(file.Path)
		if prefix := strings.TrimSuffix(name, "name"); z.Text(name) == "long_term" {
			return prefix, z.Has(prefix + "power_limit_uw")
		}
	}
	// Names are optional in powercap. With none at all, the first constraint is the sustained one.
	return "constraint_0_", len(names) == 0 && z.Has("constraint_0_power_limit_uw")
}

func (z zone) knob(constraint string, dies int64) limit.Knob {
	file := constraint + "power_limit_uw"
	return limit.Knob{
		ID:    z.name,
		Min:   z.Optional(constraint + "min_power_uw"),
		Max:   z.Optional(constraint + "max_power_uw"),
		Parts: dies,
		// The power unit is usually 1/8 W, and at most 1 W.
		Tolerance: limit.Watt - 1,
		Writable:  func() error { return z.Writable(file) },
		Get: func() (limit.Setting, error) {
			value, err := z.Int(file)
			if err != nil || !z.Has("enabled") {
				return limit.Setting{Value: value}, err
			}
			enabled, err := z.Int("enabled")
			return limit.Setting{Value: value, Off: enabled == 0}, err
		},
		Set: func(from, to limit.Setting) error { return z.set(file, from, to) },
	}
}

// set orders its writes so that a value which was never enforced isn't enforced in between.
func (z zone) set(file string, from, to limit.Setting) error {
	if to.Off && !from.Off {
		if err := z.Set("enabled", 0); err != nil {
			return err
		}
	}
	if from.Value != to.Value {
		if err := z.Set(file, to.Value); err != nil {
			return err
		}
	}
	if from.Off && !to.Off {
		return z.Set("enabled", 1)
	}
	return nil
}
