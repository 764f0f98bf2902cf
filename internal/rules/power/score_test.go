package power

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

func TestScore(t *testing.T) {
	now := time.Unix(1000, 0)
	// Its own terms are 0.7 × 60 + 0.15 × (100 − 20) = 54.
	fast := Reading{Profile: model.ProfilePerformance, At: now, Headroom: 60, Cooling: 20, CappedWatts: 1000, CPUWatts: 500, GPUWatts: 400}
	with := func(change func(*Reading)) Reading { r := fast; change(&r); return r }
	performance := Demand{Performance: true}
	for name, c := range map[string]struct {
		pod    Demand
		node   Reading
		label  model.Profile
		others []Reading
		want   int64
	}{
		"a performance pod feels no pressure": {pod: performance, node: fast, want: 54},
		"a standard pod loses 0.3 × 40":       {node: fast, want: 42},
		"and 0.3 × 70 beside a full node":     {node: fast, others: []Reading{with(func(r *Reading) { r.Headroom = 0 })}, want: 33},
		"a stale node is no pressure":         {node: fast, others: []Reading{{Profile: model.ProfilePerformance}}, want: 42},
		"eco gains 10":                        {node: with(func(r *Reading) { r.Profile = model.ProfileEco }), want: 64},
		"draining is lowest":                  {node: fast, label: model.ProfileDraining, want: 0},
		"over its cap is still above that":    {node: with(func(r *Reading) { r.Headroom = -80 }), want: 1},
		"no twin":                             {want: 50},
		"rising by 60 W a minute":             {pod: performance, node: with(func(r *Reading) { r.Trend = 60 }), want: 44},
		"the same in a burst":                 {pod: performance, node: with(func(r *Reading) { r.Trend = 60 }), others: []Reading{{At: now, Trend: 500}}, want: 29},
		"half the cores draw 192.5 W":         {pod: Demand{Performance: true, Cores: 4, Gibibytes: 10}, node: fast, want: 41},
		"one of two GPUs draws 170 W":         {pod: Demand{Performance: true, GPUs: 1}, node: fast, want: 42},
	} {
		climate := Climate{Since: now}
		for _, r := range append(c.others, c.node) {
			climate.Add(&r)
		}
		if got := climate.Score(c.pod, &Candidate{Label: c.label, Cores: 8, GPUs: 2, Reading: c.node}, 100); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
