package cpufreq

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/config"

	"github.com/google/go-cmp/cmp"
)

func TestLoop(t *testing.T) {
	for name, c := range map[string]struct {
		alpha    float64
		cooldown time.Duration
		watts    []float64
		want     []int
	}{
		"inside the band":    {1, 0, []float64{110, 110, 110}, []int{0, 0, 0}},
		"trips in a row":     {1, 0, []float64{111, 100, 111, 111}, []int{0, 0, 0, 40}},
		"up, held, and down": {1, 0, []float64{111, 111, 85, 85, 84, 84}, []int{0, 40, 40, 40, 40, 0}},
		"at most 100":        {1, 0, []float64{200, 200, 200, 200, 200, 200}, []int{0, 40, 40, 80, 80, 100}},
		"cooldown":           {1, 3 * time.Second, []float64{200, 200, 200, 200, 200}, []int{0, 40, 40, 40, 80}},
		"a burst is damped":  {0.1, 0, []float64{100, 140, 140, 100}, []int{0, 0, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			tuning := config.DVFS{Alpha: c.alpha, HighMarginWatts: 10, LowMarginWatts: 15, StepPercent: 40, TripCount: 2, Cooldown: c.cooldown}
			var loop Loop
			var got []int
			for i, watts := range c.watts {
				loop.Aim(100)
				loop.Observe(tuning, watts, time.Unix(int64(i), 0))
				got = append(got, loop.Percent)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
