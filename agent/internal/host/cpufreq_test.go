package host

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/tare-k8s/tare/agent/internal/device"
)

func policy(i int) string { return fmt.Sprintf("sys/devices/system/cpu/cpufreq/policy%d/", i) }

// withPolicies adds policies of two CPUs each.
func (m *machine) withPolicies(count int) *machine {
	for i := range count {
		m.put(policy(i), files{
			"affected_cpus": fmt.Sprint(2*i, 2*i+1), "scaling_driver": "amd-pstate-epp",
			"scaling_max_freq": "3500000", "cpuinfo_min_freq": "400000", "cpuinfo_max_freq": "3700000",
		})
		for _, cpu := range []int{2 * i, 2*i + 1} {
			m.link(fmt.Sprintf("sys/devices/system/cpu/cpu%d/cpufreq", cpu), policy(i))
		}
	}
	return m
}

// energyOnly is AMD's powercap: counters, and no limit files.
func energyOnly(t *testing.T) *machine {
	m := twoPackages(t)
	m.remove("sys/class/powercap/*/constraint_*")
	return m
}

func (m *machine) throttled() int {
	count := 0
	for i := range 10 {
		if m.text(policy(i)+"scaling_max_freq") == "1500000" {
			count++
		}
	}
	return count
}

func TestOpenLoop(t *testing.T) {
	m := newMachine(t).withPolicies(12)
	m.put(policy(1), files{"scaling_available_frequencies": "3500000 2200000 1200000"})
	m.put(policy(11), files{"affected_cpus": ""})
	cpu := m.start().CPUControl()
	m.expect(cpu.Apply(t.Context(), device.Intent{Watts: 120, Percent: 75}), "dvfs", device.Applied, "throttle 25%, open loop")
	m.has(files{policy(0) + "scaling_max_freq": "1500000", policy(1) + "scaling_max_freq": "2200000", policy(2) + "scaling_max_freq": "1500000"})
	if len(m.writes) != 3 {
		t.Errorf("wrote %v, want 3 of the 11 online policies, once each", m.writes)
	}

	// A better back end that appears later doesn't strand the throttle.
	m.put("sys/class/hwmon/hwmon0/", files{"name": "amd_hsmp_hwmon", "power1_cap": "400000000"})
	m.expect(m.start().CPUControl().Restore(t.Context()), "hsmp", device.Applied, "11 devices at 3500 MHz")
	m.has(files{policy(0) + "scaling_max_freq": "3500000"})
}

func TestWattsThatCannotBeMeasuredAreBlocked(t *testing.T) {
	m := energyOnly(t).withPolicies(4)
	m.spoil(zone0 + "energy_uj")
	m.spoil(zone2 + "energy_uj")
	cpu := m.start().CPUControl()
	m.expect(cpu.Apply(t.Context(), eco), "dvfs", device.Applied, "")
	m.expect(cpu.Apply(t.Context(), device.Intent{Watts: 5000}), "dvfs", device.Blocked, "can't be measured")
	if n := m.throttled(); n != 0 {
		t.Errorf("%d policies kept an earlier throttle", n)
	}
}

func TestClosedLoopSettlesOnTheCapAndLetsGoAtOnce(t *testing.T) {
	m := energyOnly(t).withPolicies(10)
	cpu := m.start().CPUControl()
	draw := func() int { return 200 - 12*m.throttled() }
	joules := 0
	for step := range 60 {
		m.expect(cpu.Apply(t.Context(), device.Intent{Watts: 140}), "dvfs", device.Applied, "closed loop")
		if step >= 40 && (draw() > 150 || draw() < 125) {
			t.Fatalf("step %d: %d W is outside the band around 140 W", step, draw())
		}
		m.clock.Step(20 * time.Second)
		joules += 20 * draw()
		counter := strconv.Itoa(joules * 1e6)
		m.put("", files{zone0 + "energy_uj": counter, zone2 + "energy_uj": counter})
	}
	m.expect(cpu.Apply(t.Context(), device.Intent{Watts: 5000}), "dvfs", device.Applied, "throttle 0%")
	if n := m.throttled(); n != 0 {
		t.Errorf("%d policies are still throttled", n)
	}
}

func TestABetterBackEndTakesOverFromTheThrottle(t *testing.T) {
	m := newMachine(t).withPolicies(10)
	cpu := m.start().CPUControl()
	m.expect(cpu.Apply(t.Context(), eco), "dvfs", device.Applied, "throttle 40%")
	m.put("sys/class/hwmon/hwmon0/", files{"name": "amd_hsmp_hwmon", "power1_cap": "400000000"})
	m.expect(cpu.Apply(t.Context(), eco), "hsmp", device.Applied, "240 W")
	if n := m.throttled(); n != 0 {
		t.Errorf("%d policies are still throttled", n)
	}
	m.expect(cpu.Restore(t.Context()), "hsmp", device.Applied, "400 W")
	m.hasState(false)
}
