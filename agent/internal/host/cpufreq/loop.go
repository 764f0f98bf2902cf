package cpufreq

import (
	"time"

	"github.com/tare-k8s/tare/internal/config"
)

// Loop steers the throttle until measured power meets a cap. The zero value is unthrottled.
type Loop struct {
	// Percent is the throttle.
	Percent int

	capWatts, average float64
	primed            bool
	above, below      int
	moved             time.Time
}

// Aim sets the cap for each package. A higher one starts from full speed: a promoted node can't wait for ten cooldowns.
func (l *Loop) Aim(capWatts float64) {
	if capWatts > l.capWatts {
		*l = Loop{}
	}
	l.capWatts = capWatts
}

// Observe takes the mean watts of a package, and may move the throttle.
func (l *Loop) Observe(t config.DVFS, watts float64, now time.Time) {
	if !l.primed {
		l.average, l.primed = watts, true
	}
	l.average += t.Alpha * (watts - l.average)
	step, trips := 0, 0
	switch {
	case l.average > l.capWatts+t.HighMarginWatts:
		l.above, l.below = l.above+1, 0
		step, trips = t.StepPercent, l.above
	case l.average < l.capWatts-t.LowMarginWatts:
		l.above, l.below = 0, l.below+1
		step, trips = -t.StepPercent, l.below
	default:
		l.above, l.below = 0, 0
	}
	next := min(max(l.Percent+step, 0), 100)
	if next != l.Percent && trips >= t.TripCount && now.Sub(l.moved) >= t.Cooldown {
		l.Percent, l.moved, l.above, l.below = next, now, 0, 0
	}
}
