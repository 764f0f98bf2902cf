package host

import (
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/agent/internal/device"
)

func TestRAPLWritesEachPackageOnceAndRepairsDrift(t *testing.T) {
	m := twoPackages(t)
	cpu := m.start().CPUControl()
	m.expect(cpu.Apply(t.Context(), eco), "rapl", device.Applied, "2 devices at 120 W")
	m.expect(cpu.Apply(t.Context(), eco), "rapl", device.Applied, "")
	m.put("", files{limit2: "180000000"})
	m.expect(cpu.Apply(t.Context(), eco), "rapl", device.Applied, "")
	if diff := cmp.Diff([]string{limit0, limit2, limit2}, m.writes); diff != "" {
		t.Error(diff)
	}
	m.has(files{limit0: "120000000", limit2: "120000000"})

	m.expect(cpu.Restore(t.Context()), "rapl", device.Applied, "200 W")
	m.has(files{limit0: "200000000", limit2: "200000000"})
	m.hasState(false)
	m.expect(cpu.Restore(t.Context()), "none", device.None, "")
}

func TestRAPLTargets(t *testing.T) {
	const maximum, factory = "constraint_0_max_power_uw", "constraint_0_power_limit_uw"
	for name, c := range map[string]struct {
		zone   files
		remove string
		intent device.Intent
		want   string
	}{
		"watts before percent":      {intent: device.Intent{Watts: 90, Percent: 60}, want: "90000000"},
		"5000 W of 200 W":           {intent: device.Intent{Watts: 5000}, want: "200000000"},
		"5000 W with no maximum":    {remove: maximum, intent: device.Intent{Watts: 5000}, want: "200000000"},
		"infinite watts":            {intent: device.Intent{Watts: math.Inf(1)}, want: "200000000"},
		"never zero":                {intent: device.Intent{Percent: 0.001}, want: "1000000"},
		"stated minimum":            {zone: files{"constraint_0_min_power_uw": "70000000"}, intent: device.Intent{Watts: 5}, want: "70000000"},
		"missing maximum":           {zone: files{factory: "100000000"}, remove: maximum, intent: eco, want: "60000000"},
		"zero maximum":              {zone: files{factory: "100000000", maximum: "0"}, intent: eco, want: "60000000"},
		"percent is of the TDP":     {zone: files{factory: "250000000"}, intent: eco, want: "120000000"},
		"100% is the factory limit": {zone: files{factory: "250000000"}, intent: device.Intent{Percent: 100}, want: "250000000"},
		"never above the factory":   {zone: files{factory: "150000000"}, intent: device.Intent{Percent: 90}, want: "150000000"},
	} {
		t.Run(name, func(t *testing.T) {
			m := twoPackages(t)
			m.put(zone0, c.zone)
			if c.remove != "" {
				m.remove(zone0 + c.remove)
			}
			cpu := m.start().CPUControl()
			// Starting from a cap shows that the target doesn't depend on the present limit.
			m.expect(cpu.Apply(t.Context(), device.Intent{Watts: 80}), "rapl", device.Applied, "")
			m.expect(cpu.Apply(t.Context(), c.intent), "rapl", device.Applied, "")
			m.has(files{limit0: c.want})
		})
	}
}

func TestRAPLFindsTheConstraintByName(t *testing.T) {
	m := twoPackages(t)
	m.put(zone0, files{"constraint_0_name": "short_term", "constraint_1_name": "long_term"})
	m.expect(m.start().CPUControl().Apply(t.Context(), device.Intent{Watts: 90}), "rapl", device.Applied, "")
	m.has(files{limit0: "200000000", zone0 + "constraint_1_power_limit_uw": "90000000"})
}

func TestRAPLSplitsWattsAmongDies(t *testing.T) {
	m := twoPackages(t)
	m.put("", files{zone0 + "name": "package-0-die-0", zone2 + "name": "package-0-die-1"})
	m.expect(m.start().CPUControl().Apply(t.Context(), device.Intent{Watts: 300}), "rapl", device.Applied, "2 devices at 150 W")
}

func TestRAPLEnablesTheZoneAndPutsTheFlagBack(t *testing.T) {
	m := twoPackages(t)
	m.put(zone0, files{"enabled": "0"})
	m.expect(m.start().CPUControl().Apply(t.Context(), eco), "rapl", device.Applied, "")
	m.has(files{zone0 + "enabled": "1", limit0: "120000000"})
	m.expect(m.start().CPUControl().Restore(t.Context()), "rapl", device.Applied, "")
	m.has(files{zone0 + "enabled": "0", limit0: "200000000", zone2 + "enabled": "1"})
}

func TestOneBadPackageDoesNotStopTheOther(t *testing.T) {
	for name, c := range map[string]struct {
		err     error
		outcome device.Outcome
		message string
	}{
		"locked":    {syscall.EACCES, device.Blocked, "locked by the firmware"},
		"read-only": {syscall.EROFS, device.Blocked, "read-only file system"},
		"failing":   {syscall.EIO, device.Error, "package-0: set 120 W"},
		"ignored":   {nil, device.Blocked, "wrote 120 W and read back 200 W"},
	} {
		t.Run(name, func(t *testing.T) {
			m := twoPackages(t)
			m.kernel = func(file string, value int64) (int64, error) {
				if file == limit0 {
					return 200_000_000, c.err
				}
				return value, nil
			}
			cpu := m.start().CPUControl()
			m.expect(cpu.Apply(t.Context(), eco), "rapl", c.outcome, c.message)
			m.has(files{limit0: "200000000", limit2: "120000000"})
			m.expect(cpu.Restore(t.Context()), "rapl", device.Applied, "")
			m.hasState(false)
		})
	}
}

func TestRoundingIsNotDrift(t *testing.T) {
	m := twoPackages(t)
	m.kernel = func(_ string, value int64) (int64, error) { return value - value%125_000, nil }
	cpu := m.start().CPUControl()
	for range 2 {
		m.expect(cpu.Apply(t.Context(), device.Intent{Watts: 99.99}), "rapl", device.Applied, "")
	}
	if len(m.writes) != 2 {
		t.Errorf("wrote %v, want each package once", m.writes)
	}
}

func TestIntentsWithoutACap(t *testing.T) {
	m := twoPackages(t)
	cpu := m.start().CPUControl()
	m.expect(cpu.Apply(t.Context(), eco), "rapl", device.Applied, "")
	for _, intent := range []device.Intent{{Watts: -1}, {Percent: math.NaN()}} {
		m.expect(cpu.Apply(t.Context(), intent), "none", device.Error, "positive")
	}
	m.has(files{limit0: "120000000"})
	m.expect(cpu.Apply(t.Context(), device.Intent{}), "rapl", device.None, "")
	m.has(files{limit0: "200000000"})
}

func TestMeterAcrossWrapAndAnUnreadableCounter(t *testing.T) {
	m := twoPackages(t)
	meter := m.start().CPUMeter()
	m.put(zone0, files{"energy_uj": "262044000000"})
	m.must(m.reads(meter, "package-0 ? W 0 J, package-1 ? W 0 J"))

	m.clock.Step(10 * time.Second)
	m.put("", files{zone0 + "energy_uj": "900000000", zone2 + "energy_uj": "500000000"})
	m.must(m.reads(meter, "package-0 100 W 1000 J, package-1 50 W 500 J"))

	m.clock.Step(10 * time.Second)
	m.spoil(zone0 + "energy_uj")
	if err := m.reads(meter, "package-1 0 W 500 J"); err == nil || !strings.Contains(err.Error(), "package-0") {
		t.Errorf("got %v, want an error that names package-0", err)
	}

	m.clock.Step(10 * time.Second)
	m.remove(zone0 + "energy_uj")
	m.put(zone0, files{"energy_uj": "2900000000"})
	m.must(m.reads(meter, "package-0 100 W 3000 J, package-1 0 W 500 J"))
}
