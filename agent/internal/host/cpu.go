package host

import (
	"context"
	"fmt"
	"math"
	"slices"

	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/agent/internal/host/cpufreq"
	"github.com/tare-k8s/tare/agent/internal/host/hwmon"
	"github.com/tare-k8s/tare/agent/internal/host/limit"
	"github.com/tare-k8s/tare/agent/internal/host/meter"
	"github.com/tare-k8s/tare/agent/internal/host/rapl"
	"github.com/tare-k8s/tare/agent/internal/host/sysfile"
	"github.com/tare-k8s/tare/internal/config"
)

const (
	raplBackend = "rapl"
	hsmpBackend = "hsmp"
	dvfsBackend = "dvfs"

	noCPUControl = "no RAPL limit, HSMP cap or cpufreq policy in sysfs: is this a virtual machine?"
)

type cpuControl struct {
	sys    sysfile.Dir
	keeper limit.Keeper
	clock  clock.PassiveClock
	tuning config.DVFS
	meter  device.Meter
	loop   cpufreq.Loop
}

// backend picks the most direct way to cap that the host has.
func (c *cpuControl) backend() (string, []limit.Knob) {
	if knobs, _ := rapl.Find(c.sys); len(knobs) > 0 {
		return raplBackend, knobs
	}
	if knobs, _ := hwmon.Sockets(c.sys); len(knobs) > 0 {
		return hsmpBackend, knobs
	}
	if knobs := cpufreq.Find(c.sys, int64(c.tuning.MinFreqKHz)); len(knobs) > 0 {
		return dvfsBackend, knobs
	}
	return device.NoBackend, nil
}

func (c *cpuControl) Apply(ctx context.Context, intent device.Intent) device.Result {
	if result, done := withoutCap(ctx, c, intent); done {
		return result
	}
	switch backend, knobs := c.backend(); backend {
	case device.NoBackend:
		return device.Result{Backend: backend, Outcome: device.Blocked, Message: noCPUControl}
	case dvfsBackend:
		return through(backend, c.throttle(ctx, knobs, intent))
	default:
		result := c.keeper.Apply(knobs, limit.Power(intent))
		// The driver may have loaded after a throttle was set.
		lifted := c.keeper.Lift(cpufreq.Find(c.sys, 0))
		if result.Outcome == device.Applied && (lifted.Outcome == device.Blocked || lifted.Outcome == device.Error) {
			result.Outcome, result.Message = lifted.Outcome, result.Message+"; an earlier throttle was not lifted: "+lifted.Message
		}
		return through(backend, result)
	}
}

// Restore looks at every back end, since an earlier process may have capped before a better driver loaded.
func (c *cpuControl) Restore(context.Context) device.Result {
	c.loop = cpufreq.Loop{}
	backend, _ := c.backend()
	packages, _ := rapl.Find(c.sys)
	sockets, _ := hwmon.Sockets(c.sys)
	return through(backend, c.keeper.Restore(slices.Concat(packages, sockets, cpufreq.Find(c.sys, 0))))
}

func (c *cpuControl) throttle(ctx context.Context, knobs []limit.Knob, intent device.Intent) device.Result {
	percent, how, ok := c.steer(ctx, intent)
	result := c.keeper.Apply(knobs, cpufreq.Throttle(knobs, percent))
	result.Message = fmt.Sprintf("throttle %d%%, %s: %s", percent, how, result.Message)
	if !ok && result.Outcome == device.Applied {
		result.Outcome = device.Blocked
	}
	return result
}

// steer gives the throttle, how it was found, and whether it serves the intent.
func (c *cpuControl) steer(ctx context.Context, intent device.Intent) (int, string, bool) {
	if intent.Watts > 0 {
		c.loop.Aim(intent.Watts)
		readings, _ := c.meter.Read(ctx) // The packages that can be read stand for the others.
		if watts, ok := meanWatts(readings); ok {
			c.loop.Observe(c.tuning, watts, c.clock.Now())
		}
		if len(readings) > 0 {
			return c.loop.Percent, fmt.Sprintf("closed loop toward %g W a package", intent.Watts), true
		}
		if intent.Percent == 0 {
			return c.loop.Percent, "package power can't be measured, so give the cap in percent", false
		}
	}
	c.loop = cpufreq.Loop{}
	return int(math.Round(100 - min(intent.Percent, 100))), "open loop", true
}

func meanWatts(readings []device.Reading) (float64, bool) {
	var sum, count float64
	for _, reading := range readings {
		if reading.Watts != nil {
			sum += *reading.Watts
			count++
		}
	}
	return sum / max(count, 1), count > 0
}

// cpuSensors takes one source, because EPYC shows the same packages through both.
func (h *Host) cpuSensors() []meter.Sensor {
	_, counters := rapl.Find(h.sys)
	if slices.ContainsFunc(counters, func(s meter.Sensor) bool { return s.Check() == nil }) {
		return counters
	}
	if _, gauges := hwmon.Sockets(h.sys); len(gauges) > 0 {
		return gauges
	}
	return counters
}
