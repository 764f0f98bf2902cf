package host

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tare-k8s/tare/agent/internal/device"
)

func TestOriginalsAreOnDiskBeforeTheFirstWrite(t *testing.T) {
	m := twoPackages(t)
	m.kernel = func(file string, value int64) (int64, error) {
		if saved := m.text("state/cpu-limits.json"); strings.Count(saved, "200000000") != 2 {
			t.Errorf("%s was written with only this saved: %s", file, saved)
		}
		return value, nil
	}
	m.expect(m.start().CPUControl().Apply(t.Context(), eco), "rapl", device.Applied, "")
}

func TestNothingIsWrittenUnlessTheOriginalsAreSafe(t *testing.T) {
	for name, c := range map[string]struct {
		breaks  func(*machine)
		message string
	}{
		"no directory": {func(m *machine) { m.put("", files{"state": "a file"}) }, "factory limits"},
		// A dangling link reads as empty, and not even root can write through it.
		"failed save":  {func(m *machine) { m.must(os.Symlink("nowhere", m.path("state"))) }, "nothing was capped"},
		"corrupt file": {func(m *machine) { m.put("", files{"state/cpu-limits.json": `{"package-0":`}) }, "repair the file"},
	} {
		t.Run(name, func(t *testing.T) {
			m := twoPackages(t)
			c.breaks(m)
			m.expect(m.start().CPUControl().Apply(t.Context(), eco), "rapl", device.Error, c.message)
			if len(m.writes) > 0 {
				t.Errorf("wrote %v", m.writes)
			}
		})
	}
}

func TestRestartDoesNotTakeACapForTheOriginal(t *testing.T) {
	m := twoPackages(t)
	m.remove(zone0 + "constraint_0_max_power_uw")
	for range 3 {
		m.expect(m.start().CPUControl().Apply(t.Context(), eco), "rapl", device.Applied, "2 devices at 120 W")
	}
	m.expect(m.start().CPUControl().Restore(t.Context()), "rapl", device.Applied, "")
	m.has(files{limit0: "200000000", limit2: "200000000"})
}

func TestRebootTakesNewFactoryLimitsButNotACapThatSurvived(t *testing.T) {
	for name, capAgain := range map[string]bool{"restore at once": false, "cap first": true} {
		t.Run(name, func(t *testing.T) {
			m := twoPackages(t)
			m.expect(m.start().CPUControl().Apply(t.Context(), eco), "rapl", device.Applied, "")
			m.put("", files{bootID: "second", limit0: "170000000"})
			cpu := m.start().CPUControl()
			if capAgain {
				m.expect(cpu.Apply(t.Context(), device.Intent{Watts: 90}), "rapl", device.Applied, "")
			}
			m.expect(cpu.Restore(t.Context()), "rapl", device.Applied, "")
			m.has(files{limit0: "170000000", limit2: "200000000"})
			m.hasState(false)
		})
	}
}

func TestSavedLimitsStayUntilAllAreBack(t *testing.T) {
	m := twoPackages(t)
	cpu := m.start().CPUControl()
	m.expect(cpu.Apply(t.Context(), eco), "rapl", device.Applied, "")
	m.kernel = func(file string, value int64) (int64, error) {
		if file == limit0 {
			return 0, syscall.EIO
		}
		return value, nil
	}
	m.expect(cpu.Restore(t.Context()), "rapl", device.Error, "package-0")
	m.has(files{limit0: "120000000", limit2: "200000000"})
	m.hasState(true)

	m.kernel = nil
	m.expect(m.start().CPUControl().Restore(t.Context()), "rapl", device.Applied, "")
	m.has(files{limit0: "200000000"})
	m.hasState(false)
}

func TestAMissingDeviceIsAwaitedUntilAReboot(t *testing.T) {
	m := twoPackages(t)
	m.expect(m.start().CPUControl().Apply(t.Context(), eco), "rapl", device.Applied, "")
	m.remove(zone2 + "name")
	m.expect(m.start().CPUControl().Restore(t.Context()), "rapl", device.Error, "package-1: the device is gone")
	m.hasState(true)
	m.put("", files{bootID: "second"})
	m.expect(m.start().CPUControl().Restore(t.Context()), "none", device.None, "")
	m.hasState(false)
}
