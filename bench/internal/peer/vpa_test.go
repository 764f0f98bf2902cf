package peer

import (
	"slices"
	"testing"
	"time"

	vpa "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/recommender/model"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/model"
)

func vpaSize(cpu model.Millicores, memory model.Bytes) model.Size {
	return model.Size{Requests: model.Resources{CPU: cpu, Memory: memory}, Limits: model.Resources{Memory: 2 * memory}}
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
		if got := targetAfter(t, VPA(), c.margin, c.history...); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

// plainVPA asks the recommender at every step, and reuses nothing.
type plainVPA struct {
	now        time.Time
	margin     float64
	containers []*vpa.ContainerState
	histories  []*vpa.AggregateContainerState
}

func newPlainVPA(margin float64) backtest.NewPolicy {
	return func(workloads []string, start time.Time) backtest.Policy {
		p := &plainVPA{now: start, margin: margin}
		for range workloads {
			history := vpa.NewAggregateContainerState()
			p.histories, p.containers = append(p.histories, history), append(p.containers, vpa.NewContainerState(nil, history))
		}
		return p
	}
}

func (p *plainVPA) Observe(samples []model.Sample) {
	for range 5 {
		for i, s := range samples {
			if !s.Empty() {
				p.containers[i].AddSample(&vpa.ContainerUsageSample{MeasureStart: p.now, Resource: vpa.ResourceCPU, Usage: vpa.ResourceAmount(s.CPU / 1000)})
				p.containers[i].AddSample(&vpa.ContainerUsageSample{MeasureStart: p.now, Resource: vpa.ResourceMemory, Usage: vpa.ResourceAmount(s.Memory)})
			}
		}
		p.now = p.now.Add(time.Minute)
	}
}

func (p *plainVPA) Decide(time.Time, [][]int, []model.Size) []model.Size {
	sizes := make([]model.Size, len(p.histories))
	for i, history := range p.histories {
		if history.TotalSamplesCount > 0 {
			target := vpaRecommender(p.margin).GetRecommendedPodResources(vpa.ContainerNameToAggregateStateMap{"app": history})["app"].Target
			sizes[i] = vpaSize(model.Millicores(target[vpa.ResourceCPU]), model.Bytes(target[vpa.ResourceMemory]))
		}
	}
	return sizes
}

func TestRecordedVPAEqualsAskingAtEveryStep(t *testing.T) {
	margins := []Margin{VPA().Default, {1, 1}}
	tr, recording := record(t, VPA(), margins, wandering(1, 9), wandering(2, 9), wandering(3, 9))
	for i, margin := range margins {
		for _, late := range []bool{false, true} {
			got, want := sizesInForce(t, tr, recording.Policy(i), late), sizesInForce(t, tr, newPlainVPA(margin[model.CPU]), late)
			if !slices.Equal(got, want) {
				t.Errorf("margin %v, late %t: the sizes differ", margin, late)
			}
		}
	}
}
