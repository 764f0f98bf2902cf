package peer

import (
	"math"
	"time"

	"k8s.io/autoscaler/vertical-pod-autoscaler/pkg/recommender/logic"
	vpa "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/recommender/model"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

const (
	vpaContainer = "app"
	vpaInterval  = time.Minute
	// A pod within the recommended range is updated once it is this old, if its requests are this far from the target.
	vpaLifetime    = 12 * time.Hour
	vpaLeastChange = 0.1
	// vpaRefresh is how long a recommendation is reused while no percentile moves. Only its range narrows meanwhile, with the history's age.
	vpaRefresh = time.Hour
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

// VPA sets its global histogram options on first use, which would race between replays.
var _ = vpa.GetAggregationsConfig()

// VPA is the Vertical Pod Autoscaler's own recommender, with its updater's rule in the mode InPlaceOrRecreate.
// It sets no limit, since a trace declares none.
func VPA() Peer {
	margin := vpaDefaults.SafetyMarginFraction
	return Peer{Name: "vpa", Default: Margin{margin, margin}, due: vpaDue, moves: true, sizer: func(margin Margin, containers int) sizer {
		v := &vpaSizer{history: vpa.NewAggregateContainerState()}
		config := vpaDefaults
		// The containers of a pod share its minimum.
		config.PodMinCPUMillicores, config.PodMinMemoryMb = config.PodMinCPUMillicores/float64(containers), config.PodMinMemoryMb/float64(containers)
		for _, r := range model.AllResources {
			config.SafetyMarginFraction = max(margin[r], 0)
			v.recommenders[r], v.scale[r] = logic.CreatePodResourceRecommender(config), 1+min(margin[r], 0)
		}
		v.floor = resources(v.recommend(model.CPU, vpa.NewAggregateContainerState()).Target)
		v.alike = margin[model.CPU] == margin[model.Memory]
		return v
	}}
}

// vpaDue is the rule of the updater's UpdatePriorityCalculator.
func vpaDue(pod *backtest.Pod, advice []advice, at time.Time) bool {
	var requested, recommended model.Resources
	for i, a := range advice {
		requests := pod.Containers[i].Current.Requests
		if !a.lower.Within(requests) || !requests.Within(a.upper) {
			return true
		}
		requested, recommended = requested.Add(requests), recommended.Add(a.target.Requests)
	}
	change := 0.0
	for _, r := range model.AllResources {
		change += math.Abs(float64(recommended.Get(r)-requested.Get(r))) / float64(requested.Get(r))
	}
	return at.Sub(pod.Created) >= vpaLifetime && change >= vpaLeastChange
}

type vpaSizer struct {
	history *vpa.AggregateContainerState
	// VPA has one margin, so each resource has a recommender; alike is true if they are the same.
	recommenders model.PerResource[logic.PodResourceRecommender]
	alike        bool
	// scale stands for a negative margin, which VPA reads as 0. Its curve must reach risks that it can't be set to.
	scale model.PerResource[float64]
	floor model.Resources

	// advice was last checked through one time, and asked for at another, with these percentiles.
	advice         advice
	through, asked time.Time
	percentiles    [6]float64
}

func (v *vpaSizer) replica() func(time.Time, model.Sample) {
	container := vpa.NewContainerState(nil, v.history)
	return func(at time.Time, s model.Sample) {
		for offset := time.Duration(0); offset < trace.Step; offset += vpaInterval {
			// VPA reads metrics with MilliValue, which rounds up too.
			container.AddSample(&vpa.ContainerUsageSample{MeasureStart: at.Add(offset), Resource: vpa.ResourceCPU, Usage: vpa.ResourceAmount(s.CPU.Millicores())})
			// VPA ignores the rest of a day that begins with 0 bytes. An idle VM reports that, but no running container does.
			container.AddSample(&vpa.ContainerUsageSample{MeasureStart: at.Add(offset), Resource: vpa.ResourceMemory, Usage: vpa.ResourceAmount(max(s.Memory, 1))})
		}
	}
}

func (v *vpaSizer) advise(through time.Time) advice {
	if through.Equal(v.through) || v.history.TotalSamplesCount == 0 {
		return v.advice
	}
	cpu, memory, d := v.history.AggregateCPUUsage, v.history.AggregateMemoryPeaks, &vpaDefaults
	percentiles := [...]float64{
		cpu.Percentile(d.LowerBoundCPUPercentile), cpu.Percentile(d.TargetCPUPercentile), cpu.Percentile(d.UpperBoundCPUPercentile),
		memory.Percentile(d.LowerBoundMemoryPercentile), memory.Percentile(d.TargetMemoryPercentile), memory.Percentile(d.UpperBoundMemoryPercentile),
	}
	if v.through = through; percentiles == v.percentiles && through.Sub(v.asked) < vpaRefresh {
		return v.advice
	}
	v.percentiles, v.asked = percentiles, through
	var recommended logic.RecommendedContainerResources
	for _, r := range model.AllResources {
		if r == model.CPU || !v.alike {
			recommended = v.recommend(r, v.history)
		}
		scaled := func(amounts vpa.Resources) model.Amount {
			amount := resources(amounts)
			amount.CPU, amount.Memory = model.Millicores(float64(amount.CPU)*v.scale[r]), model.Bytes(float64(amount.Memory)*v.scale[r])
			return amount.Max(v.floor).Get(r)
		}
		v.advice.target.Requests.Set(r, scaled(recommended.Target))
		v.advice.lower.Set(r, scaled(recommended.LowerBound))
		v.advice.upper.Set(r, scaled(recommended.UpperBound))
	}
	return v.advice
}

func (v *vpaSizer) recommend(r model.Resource, history *vpa.AggregateContainerState) logic.RecommendedContainerResources {
	return v.recommenders[r].GetRecommendedPodResources(vpa.ContainerNameToAggregateStateMap{vpaContainer: history})[vpaContainer]
}

func resources(amounts vpa.Resources) model.Resources {
	return model.Resources{CPU: model.Millicores(amounts[vpa.ResourceCPU]), Memory: model.Bytes(amounts[vpa.ResourceMemory])}
}
