package peer

import (
	"math/rand/v2"
	"testing"
	"time"

	"k8s.io/autoscaler/vertical-pod-autoscaler/pkg/recommender/logic"
	vpa "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/recommender/model"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

func vpaSize(cpu model.Millicores, memory model.Bytes) model.Size {
	return model.Size{Requests: model.Resources{CPU: cpu, Memory: memory}}
}

// The values are worked out from VPA's buckets: 100m ends at 110m, 1 core at 1016m, and 1 GiB at 1,077,095,457 bytes.
func TestVPATarget(t *testing.T) {
	standard := VPA().Default
	for _, c := range []struct {
		name    string
		margin  Margin
		history []usage
		want    model.Size
	}{
		{"100m and 1 GiB", standard, []usage{{day, 0.1, model.GiB}}, vpaSize(126, 1_238_659_775)},
		{"1 core", standard, []usage{{day, 1, model.GiB}}, vpaSize(1168, 1_238_659_775)},
		{"floors", standard, []usage{{day, 0, model.MiB}}, vpaSize(25, 250*model.MiB)},
		{"a brief spike counts only for memory", standard, []usage{{1, 1, model.GiB}, {200, 0.1, model.MiB}}, vpaSize(126, 1_238_659_775)},
		{"a gap is not zero usage", standard, []usage{{day, 1, model.GiB}, gap(7 * day)}, vpaSize(1168, 1_238_659_775)},
		{"old usage decays", standard, []usage{{day, 1, 4 * model.GiB}, {5 * day, 0.1, model.GiB}}, vpaSize(126, 1_238_659_775)},
		{"a day that begins with 0 bytes counts", standard, []usage{{1, 1, 0}, {day - 1, 1, model.GiB}}, vpaSize(1168, 1_238_659_775)},
		{"no samples, no target", standard, []usage{gap(day)}, model.Size{}},
		{"no margin", Margin{}, []usage{{day, 1, model.GiB}}, vpaSize(1016, 1_077_095_457)},
		{"a negative margin", Margin{-0.5, -0.5}, []usage{{day, 1, model.GiB}}, vpaSize(508, 538_547_728)},
		{"a negative margin keeps the floors", Margin{-0.9, -0.9}, []usage{{day, 0.1, model.GiB}}, vpaSize(25, 250*model.MiB)},
	} {
		if got := targetAfter(VPA(), c.margin, c.history...); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestReusedAdviceEqualsAskingAtEveryStep(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 0)), VPA().sizer(VPA().Default, 1)
	observe, recommender := s.replica(), logic.CreatePodResourceRecommender(vpaDefaults)
	var sample model.Sample
	for step := range 9 * day {
		if step%24 == 0 {
			sample = model.Sample{CPU: model.Microcores(2 * random.Float64()), Memory: model.Amount(100+random.IntN(2000)) * model.MiB.Amount()}
		}
		at := midnight.Add(time.Duration(step) * trace.Step)
		observe(at, sample)
		got := s.advise(at.Add(trace.Step))
		want := recommender.GetRecommendedPodResources(vpa.ContainerNameToAggregateStateMap{"app": s.(*vpaSizer).history})["app"]
		if got.target.Requests != resources(want.Target) {
			t.Fatalf("step %d: the target is %+v, want %v", step, got.target, want.Target)
		}
		// After the warm-up, the range is within a thousandth.
		lower, upper := resources(want.LowerBound), resources(want.UpperBound)
		near := func(a, b model.Bytes) bool { return max(a-b, b-a) <= b/1000 }
		if step >= 7*day && (!near(got.lower.Memory, lower.Memory) || !near(got.upper.Memory, upper.Memory)) {
			t.Fatalf("step %d: the range is %+v, want %v to %v", step, got, lower, upper)
		}
	}
}

func TestVPAUpdatesAsItsUpdaterDoes(t *testing.T) {
	good := advice{target: vpaSize(1000, 1000*model.MiB), lower: vpaSize(500, 500*model.MiB).Requests, upper: vpaSize(2000, 2000*model.MiB).Requests}
	for name, c := range map[string]struct {
		has  model.Size
		age  time.Duration
		want bool
	}{
		"young, and within the range":  {vpaSize(600, 1900*model.MiB), 11 * time.Hour, false},
		"young, and below it":          {vpaSize(499, 1000*model.MiB), time.Minute, true},
		"young, and above it":          {vpaSize(1000, 2001*model.MiB), time.Minute, true},
		"old, and near the target":     {vpaSize(1060, 1000*model.MiB), 12 * time.Hour, false},
		"old, and the two gaps add up": {vpaSize(1060, 950*model.MiB), 12 * time.Hour, true},
	} {
		pod := &backtest.Pod{Pod: model.Pod{Created: midnight, Containers: []model.Container{{Current: c.has}}}}
		if got := vpaDue(pod, []advice{good}, midnight.Add(c.age)); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
