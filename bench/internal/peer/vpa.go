package peer

import (
	"time"

	"k8s.io/autoscaler/vertical-pod-autoscaler/pkg/recommender/logic"
	vpa "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/recommender/model"

	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

const (
	vpaContainer = "app"
	vpaInterval  = time.Minute
	// VPA keeps the limit-to-request ratio that the owner declared, and a trace has none.
	vpaLimitRatio = 2
)

// vpaDefaults repeats DefaultRecommenderConfig of VPA v1.8.1, whose package does not build with Tare's Prometheus client.
var vpaDefaults = logic.RecommendationConfig{
	SafetyMarginFraction:       0.15,
	PodMinCPUMillicores:        25,
	PodMinMemoryMb:             250,
	TargetCPUPercentile:        0.9,
	LowerBoundCPUPercentile:    0.5,
	UpperBoundCPUPercentile:    0.95,
	ConfidenceIntervalCPU:      24 * time.Hour,
	TargetMemoryPercentile:     0.9,
	LowerBoundMemoryPercentile: 0.5,
	UpperBoundMemoryPercentile: 0.95,
	ConfidenceIntervalMemory:   24 * time.Hour,
}

// VPA sets its global histogram options on first use, which would race between recordings.
var _ = vpa.GetAggregationsConfig()

// VPA is the Vertical Pod Autoscaler's own recommender. Its target is the request at once, with no updater to wait for.
func VPA() Peer {
	margin := vpaDefaults.SafetyMarginFraction
	return Peer{Name: "vpa", Default: Margin{margin, margin}, sizers: func(workloads int, margins []Margin) []sizer {
		targets, sizers := &vpaTargets{margins, map[percentiles][]model.Size{}}, make([]sizer, workloads)
		for i := range sizers {
			history := vpa.NewAggregateContainerState()
			sizers[i] = &vpaSizer{container: vpa.NewContainerState(nil, history), history: history, targets: targets}
		}
		return sizers
	}}
}

type vpaSizer struct {
	container *vpa.ContainerState
	history   *vpa.AggregateContainerState
	targets   *vpaTargets
	last      percentiles
}

// percentiles is all of a history that VPA's target depends on.
type percentiles struct{ cores, bytes float64 }

func (v *vpaSizer) observe(at time.Time, s model.Sample) []model.Size {
	if s.Empty() {
		return nil
	}
	for offset := time.Duration(0); offset < trace.Step; offset += vpaInterval {
		if s.CPU != model.Missing {
			// VPA reads metrics with MilliValue, which rounds up too.
			v.add(at.Add(offset), vpa.ResourceCPU, vpa.ResourceAmount(s.CPU.Millicores()))
		}
		if s.Memory != model.Missing {
			// VPA ignores the rest of a day that begins with 0 bytes. An idle VM reports that, but no running container does.
			v.add(at.Add(offset), vpa.ResourceMemory, vpa.ResourceAmount(max(s.Memory, 1)))
		}
	}
	now := percentiles{
		v.history.AggregateCPUUsage.Percentile(vpaDefaults.TargetCPUPercentile),
		v.history.AggregateMemoryPeaks.Percentile(vpaDefaults.TargetMemoryPercentile),
	}
	if now == v.last {
		return nil
	}
	v.last = now
	return v.targets.of(now, v.history)
}

func (v *vpaSizer) add(at time.Time, resource vpa.ResourceName, usage vpa.ResourceAmount) {
	v.container.AddSample(&vpa.ContainerUsageSample{MeasureStart: at, Resource: resource, Usage: usage})
}

// vpaTargets asks the recommender once for each pair of percentiles. They are bucket edges, so they recur.
type vpaTargets struct {
	margins []Margin
	known   map[percentiles][]model.Size
}

func (t *vpaTargets) of(key percentiles, history *vpa.AggregateContainerState) []model.Size {
	if t.known[key] == nil {
		sizes := make([]model.Size, len(t.margins))
		for i, margin := range t.margins {
			sizes[i].Requests.CPU = model.Millicores(vpaTarget(history, vpa.ResourceCPU, margin[model.CPU]))
			sizes[i].Requests.Memory = model.Bytes(vpaTarget(history, vpa.ResourceMemory, margin[model.Memory]))
			sizes[i].Limits.Memory = vpaLimitRatio * sizes[i].Requests.Memory
		}
		t.known[key] = sizes
	}
	return t.known[key]
}

func vpaTarget(history *vpa.AggregateContainerState, resource vpa.ResourceName, margin float64) vpa.ResourceAmount {
	target := func(history *vpa.AggregateContainerState) vpa.ResourceAmount {
		pod := vpa.ContainerNameToAggregateStateMap{vpaContainer: history}
		return vpaRecommender(margin).GetRecommendedPodResources(pod)[vpaContainer].Target[resource]
	}
	if margin >= 0 {
		return target(history)
	}
	// VPA reads a negative margin as 0, but its curve must reach risks that it can't be set to.
	floor := target(vpa.NewAggregateContainerState())
	return max(floor, vpa.ScaleResource(target(history), 1+margin))
}

func vpaRecommender(margin float64) logic.PodResourceRecommender {
	config := vpaDefaults
	config.SafetyMarginFraction = margin
	return logic.CreatePodResourceRecommender(config)
}
