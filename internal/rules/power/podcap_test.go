package power_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/rules/power"
)

const v100 = "Tesla V100-PCIE-32GB"

func TestPodCapsLeavesEveryNodeAtFullPower(t *testing.T) {
	_, state := power.Partition(cluster(config.PolicyPodCaps, 3))
	equal(t, "performance nodes", state.Performance, []string{"a", "b", "c"})
}

func TestGPUCap(t *testing.T) {
	standard, timed := power.Tenant{Standard: true}, power.Tenant{Standard: true, Pace: &power.Pace{}}
	for name, tc := range map[string]struct {
		model    string
		slowdown float64
		tenants  []power.Tenant
		want     float64
	}{
		"a free GPU":                    {v100, 5, nil, 100},
		"a V100":                        {v100, 5, []power.Tenant{standard}, 85},
		"an A40":                        {"NVIDIA A40", 5, []power.Tenant{standard}, 79},
		"an A4000 is no A40":            {"NVIDIA RTX A4000", 5, []power.Tenant{standard}, 85},
		"a tight limit":                 {v100, 1, []power.Tenant{standard}, 97},
		"no lower than was measured":    {v100, 100, []power.Tenant{standard}, 60},
		"shared with a performance pod": {v100, 5, []power.Tenant{standard, {}}, 100},
		"not timed yet":                 {v100, 5, []power.Tenant{timed}, 100},
		"a counter on a shared GPU":     {v100, 5, []power.Tenant{timed, standard}, 85},
		"a counter that can't be read":  {v100, 5, []power.Tenant{{Standard: true, Pace: new(power.Pace{}.Missed())}}, 85},
	} {
		equal(t, name, power.GPUCap(tc.model, tc.slowdown, tc.tenants), tc.want)
	}
}

// pacedJob is read every 20 seconds.
type pacedJob struct {
	pace  power.Pace
	at    time.Time
	count float64
}

func (j *pacedJob) limit() float64 {
	return power.GPUCap(v100, 5, []power.Tenant{{Standard: true, Pace: &j.pace}})
}

// run gives the caps that follow one another, for a job that counts so fast under each.
func (j *pacedJob) run(minutes int, perSecond func(limit float64) float64) (caps []float64) {
	for range 3 * minutes {
		j.at, j.count = j.at.Add(20*time.Second), j.count+20*perSecond(j.limit())
		j.pace = j.pace.Observed(j.at, math.Floor(j.count), v100, 5)
		caps = append(caps, j.limit())
	}
	return slices.Compact(caps)
}

func slowBelow(knee float64) func(float64) float64 {
	return func(limit float64) float64 { return 10 - max(knee-limit, 0)*0.08 }
}

func TestPace(t *testing.T) {
	for name, tc := range map[string]struct {
		minutes int
		rate    func(float64) float64
		want    []float64
	}{
		"bound by memory":           {20, slowBelow(0), []float64{100, 85, 80, 75, 70, 65, 60, 55, 50}},
		"4% slower at 75, 8% at 70": {20, slowBelow(80), []float64{100, 85, 80, 75, 70, 75}},
		"too slow at the default":   {20, slowBelow(100), []float64{100, 85, 90, 95}},
		"timed again later":         {40, slowBelow(100), []float64{100, 85, 90, 95, 100, 95, 90, 95}},
		"a counter that stands":     {20, func(float64) float64 { return 0 }, []float64{100}},
		"too few counts to tell":    {20, func(float64) float64 { return 0.05 }, []float64{100}},
	} {
		equal(t, name, (&pacedJob{at: monday}).run(tc.minutes, tc.rate), tc.want)
	}
}

func TestPaceFollowsTheJob(t *testing.T) {
	j, stalled := &pacedJob{at: monday}, func(float64) float64 { return 0 }
	j.run(10, stalled)
	equal(t, "after a slow start", j.run(10, slowBelow(90)), []float64{100, 85, 80, 85})
	equal(t, "in a stall", j.run(5, stalled), []float64{100})
	j.count = 0
	equal(t, "after a restart", j.run(10, slowBelow(100)), []float64{100, 85, 90, 95})
	equal(t, "once it has sped up", j.run(20, func(limit float64) float64 { return 2 * slowBelow(100)(limit) }), []float64{95, 100, 95, 90, 95})
	j.pace = j.pace.Missed()
	equal(t, "without its counter", j.limit(), 95)
}

func TestAStallWithoutACapDoesNotStretchTheNextTrial(t *testing.T) {
	j := &pacedJob{at: monday}
	j.run(31, slowBelow(0))
	equal(t, "in the stall", j.run(180, func(float64) float64 { return 0 }), []float64{50, 100})
	j.run(30, slowBelow(100))
	if got := j.limit(); got < 90 {
		t.Errorf("half an hour into work that needs 95%%, the cap is %g%%", got)
	}
}

func TestACounterThatComesAndGoesKeepsWhatWasTooSlow(t *testing.T) {
	j := &pacedJob{at: monday}
	j.run(10, slowBelow(100))
	for range 2 {
		j.pace = j.pace.Missed()
		equal(t, "without its counter", j.limit(), 95)
		j.run(1, slowBelow(100))
	}
}

func TestACounterThatMovesInBatchesKeepsTheSlowdown(t *testing.T) {
	const batch, seconds = 4096, 6 * 3600
	for step := 0.3; step < 200; step *= 1.05 {
		j, work := &pacedJob{at: monday}, 0.0
		for range seconds / 20 {
			j.at, work = j.at.Add(20*time.Second), work+20*slowBelow(90)(j.limit())/10
			j.pace = j.pace.Observed(j.at, batch*math.Floor(work/step), v100, 5)
		}
		// The trials that fail may add a point. No slowdown at all means that no cap was tried.
		if slowdown := 100 * (seconds/work - 1); slowdown > 6 || step < 30 && slowdown == 0 {
			t.Errorf("with a batch every %.1f s, the job took %.1f%% longer", step, slowdown)
		}
	}
}
