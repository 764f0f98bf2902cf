package calibrate

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// fleet has one pooled container on each node, with a base of 1 core and a peak of 9. Runs come every
// 5 minutes and see usage 2 minutes late, as live ones do. Its usage changes every 5 minutes.
type fleet struct {
	config  config.Sizing
	state   model.Calibration
	now     time.Time
	samples [][]model.Sample
	// overloads and steps count what really happened since they were last reset.
	overloads, steps int
	last             *Run
	request          model.Amount
}

func newFleet(nodes int) *fleet {
	f := &fleet{config: config.Default().Sizing, now: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)}
	f.config.Evict = true
	for range nodes {
		f.samples = append(f.samples, slices.Repeat([]model.Sample{model.NoSample}, 62))
	}
	return f
}

func (f *fleet) run(d time.Duration, cores func() float64) model.RiskStatus {
	demands := []sizing.Demand{{Pooled: true, Base: 1e6, Peak: 9e6, Min: 1e6, Max: 18e6, Latest: 1e6, Swing: model.Swing{Week: 500_000}}}
	for end := f.now.Add(d); f.now.Before(end); f.now = f.now.Add(5 * time.Minute) {
		through := f.now.Add(-2 * time.Minute)
		usage := Usage{Span: model.Span{From: through.Add(-time.Hour), To: through}, Step: time.Minute, Of: func(id uint64) []model.Sample { return f.samples[id][:60] }}
		f.last = Begin(f.state, usage, f.now, &f.config)
		for node := range f.samples {
			requests := f.last.Strategy(model.CPU, demands).Requests
			f.last.Record(model.CPU, Pool{Containers: []uint64{uint64(node)}, Demands: demands, Wanted: requests, Granted: requests})
			next := model.Sample{CPU: model.Microcores(cores()), Memory: model.Missing}
			f.samples[node] = append(f.samples[node][5:], next, next, next, next, next)
			if f.steps, f.request = f.steps+1, requests[0]; next.CPU > requests[0] {
				f.overloads++
			}
		}
		f.state = f.last.State()
	}
	return f.last.Risks()[model.CPU]
}

func exponential(seed uint64, mean float64) func() float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	return func() float64 { return 1 + mean*random.ExpFloat64() }
}

const day = 24 * time.Hour

func TestOverloadStaysJustUnderTheRisk(t *testing.T) {
	for _, risk := range []float64{0.002, 0.02} {
		f := newFleet(30)
		f.config.Risk[model.CPU] = risk
		usage := exponential(1, 0.5)
		f.run(4*day, usage)
		f.overloads, f.steps = 0, 0
		p := f.run(7*day, usage)
		actual := float64(f.overloads) / float64(f.steps)
		if actual > risk || actual < risk/2 {
			t.Errorf("overload is %.4f at a risk of %g", actual, risk)
		}
		if !p.Calibrated || p.Overload < 0.9*actual || p.Overload > 1.1*actual {
			t.Errorf("%+v is reported of an overload of %.4f", p, actual)
		}
		if n := len(f.state.Pending); n > 3 {
			t.Errorf("%d runs are pending", n)
		}
	}
}

func TestTheMultiplierFollowsAChangeInUsage(t *testing.T) {
	f := newFleet(30)
	calm := f.run(3*day, exponential(1, 0.2))
	if stormy := f.run(day, exponential(2, 1)); stormy.Multiplier < 3*calm.Multiplier {
		t.Errorf("a day of five times the swing took the multiplier from %.2f to %.2f", calm.Multiplier, stormy.Multiplier)
	}
	if again := f.run(8*day, exponential(3, 0.2)); again.Multiplier > 1.2*calm.Multiplier {
		t.Errorf("a calm week left it at %.2f, from %.2f", again.Multiplier, calm.Multiplier)
	}
}

func TestPeakStandsInUntilThereIsEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		nodes         int
		risk          float64
		before, after time.Duration
	}{
		"many nodes still need a day":     {100, 0.005, 23 * time.Hour, 2 * time.Hour},
		"two nodes need days":             {2, 0.005, 2 * day, day},
		"and more than a week, at a 0.1%": {2, 0.001, 10 * day, day},
	} {
		f := newFleet(c.nodes)
		f.config.Risk[model.CPU] = c.risk
		usage := exponential(1, 0.2)
		if p := f.run(c.before, usage); p.Calibrated || f.request != 9e6 {
			t.Errorf("%s: %d microcores too early, on %+v", name, f.request, p)
		}
		if p := f.run(c.after, usage); !p.Calibrated || f.request > 5e6 {
			t.Errorf("%s: still %d microcores, on %+v", name, f.request, p)
		}
	}
}

func TestAnotherStrategyGathersEvidenceButNotTheSameOverload(t *testing.T) {
	f := newFleet(30)
	f.config.Strategy = config.StrategyPeak
	if p := f.run(2*day, exponential(1, 3)); p.Calibrated || p.Overload < 0.05 {
		t.Errorf("under peak: %+v", p)
	}
	f.config.Strategy = config.StrategyCalibrated
	if p := f.run(5*time.Minute, exponential(2, 3)); !p.Calibrated || p.ObservedHours != 0 {
		t.Errorf("just after the switch: %+v", p)
	}
}

func TestAGapIsNoEvidence(t *testing.T) {
	f := newFleet(3)
	before := f.run(time.Hour, exponential(1, 1))
	for i := range f.samples {
		f.samples[i] = slices.Repeat([]model.Sample{model.NoSample}, 62)
	}
	f.now = f.now.Add(40 * time.Minute)
	if after := f.run(5*time.Minute, exponential(1, 1)); after.EvidenceHours != before.EvidenceHours {
		t.Errorf("evidence went from %g to %g node-hours", before.EvidenceHours, after.EvidenceHours)
	}
}

func TestAMultiplierBeyondWhatRequestsCanReachFallsAgain(t *testing.T) {
	f := newFleet(30)
	calm := f.run(3*day, exponential(1, 0.2))
	if stormy := f.run(3*time.Hour, exponential(2, 100)); f.request != 18e6 {
		t.Fatalf("the storm took the request only to %d, with %+v", f.request, stormy)
	}
	if again := f.run(8*day, exponential(3, 0.2)); again.Multiplier > 1.2*calm.Multiplier {
		t.Errorf("a calm week left it at %.2f, from %.2f", again.Multiplier, calm.Multiplier)
	}
}

func TestPeriodsWithOtherBinsAreDropped(t *testing.T) {
	f, usage := newFleet(1), exponential(1, 0.5)
	f.run(time.Hour, usage)
	f.state.Periods[model.CPU][0].Bins = []int32{1}
	if p := f.run(5*time.Minute, usage); p.EvidenceHours != 5.0/60 {
		t.Errorf("%g hours of evidence, want only the last 5 minutes", p.EvidenceHours)
	}
}
