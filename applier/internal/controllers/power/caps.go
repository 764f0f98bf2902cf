package power

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// policyNames are the policies as a twin spells them.
var policyNames = map[string]string{
	config.PolicyStatic: "static-partition-v1", config.PolicyQueue: "queue-aware-v1",
	config.PolicyRuleSwap: "rule-swap-v1", config.PolicyForecast: "forecast-v1", config.PolicyPodCaps: "pod-caps-v1",
}

type gpuRange struct {
	Min float64 `json:"minCapWatts"`
	Max float64 `json:"maxCapWatts"`
}

// caps turns profiles into the specs of twins.
type caps struct {
	*config.Power
	gpus map[string]gpuRange
}

func newCaps(cfg *config.Power) (caps, error) {
	c := caps{Power: cfg}
	if strings.TrimSpace(cfg.GPUModelCaps) == "" {
		return c, nil
	}
	const setting = "--power-gpu-model-caps (GPU_MODEL_CAPS_JSON)"
	if err := json.Unmarshal([]byte(cfg.GPUModelCaps), &c.gpus); err != nil {
		return c, fmt.Errorf(`%s is not JSON such as {"NVIDIA_L40S": {"minCapWatts": 200, "maxCapWatts": 350}}: %w`, setting, err)
	}
	for name, r := range c.gpus {
		if r.Max < 1 || r.Min < 0 || r.Min > r.Max {
			return c, fmt.Errorf("%s: %s needs a maxCapWatts of 1 or more, and a minCapWatts from 0 up to that", setting, name)
		}
	}
	return c, nil
}

// spec gives a draining node the performance profile, so that an agent which knows nothing of draining is right too.
func (c caps) spec(plan *model.PowerPlan, profile model.Profile) *v1alpha1.NodeTwinSpec {
	spec, limits := &v1alpha1.NodeTwinSpec{NodeName: plan.Node, Profile: v1alpha1.Performance}, c.Performance
	switch profile {
	case model.ProfileEco:
		spec.Profile, limits = v1alpha1.Eco, c.Eco
	case model.ProfileDraining:
		spec.Scheduling = &v1alpha1.Scheduling{Draining: true}
	}
	if name, known := policyNames[plan.Policy]; known {
		spec.Policy = &v1alpha1.Policy{Name: name}
	}
	switch {
	case plan.Hardware.GPU.Count > 0:
		// The CPU stays uncapped: it would starve the GPUs, which draw most of the power.
		spec.GPU = &v1alpha1.GPUIntent{PowerCap: c.gpuCap(&plan.Hardware.GPU, limits.GPUPercent)}
		if plan.Policy == config.PolicyPodCaps {
			spec.GPU.PodCaps = &v1alpha1.PodCaps{MaxSlowdownPct: c.MaxSlowdown}
		}
	case c.AbsoluteCPU:
		spec.CPU = &v1alpha1.CPUCap{PackagePowerCapWatts: &limits.CPUWatts}
	default:
		spec.CPU = &v1alpha1.CPUCap{PackagePowerCapPctOfMax: &limits.CPUPercent}
	}
	return spec
}

func (c caps) gpuCap(gpu *model.Devices, percent float64) *v1alpha1.GPUCap {
	limit := &v1alpha1.GPUCap{Scope: v1alpha1.ScopePerGpu, CapPctOfMax: &percent}
	// Full power is never given in watts: were the range wrong, the agent would refuse it, and the eco cap would stay.
	if r := c.rangeOf(gpu); c.AbsoluteGPU && r.Max >= 1 && percent < 100 {
		limit.CapWattsPerGpu = new(max(round(r.Max*percent/100), r.Min, 1))
	}
	return limit
}

func (c caps) rangeOf(gpu *model.Devices) gpuRange {
	for _, name := range []string{gpu.RawModel, gpu.Model} {
		if r, listed := c.gpus[name]; listed {
			return r
		}
	}
	return gpuRange{gpu.MinWatts, gpu.MaxWatts}
}

// values flattens the caps for Action.Before and After.
func values(spec *v1alpha1.NodeTwinSpec) map[string]int64 {
	cpu, gpu := kube.AskedCaps(spec)
	flat := map[string]int64{}
	for key, v := range map[string]*float64{
		"cpu_cap_watts": cpu.Watts, "cpu_cap_percent": cpu.Percent, "gpu_cap_watts": gpu.Watts, "gpu_cap_percent": gpu.Percent,
	} {
		if v != nil {
			flat[key] = int64(math.Round(*v))
		}
	}
	return flat
}
