package config

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Power configures the partition into performance and eco nodes.
type Power struct {
	Enabled bool
	// Selector picks the eligible nodes, less those with ReservedLabel set to "true".
	Selector      labels.Selector
	ReservedLabel string
	ProfileLabel  string
	Policy        string
	// MaxSlowdown is in percent.
	MaxSlowdown float64
	Pack        bool
	// Interval is the period of rule_swap_v1, and how often the applier refreshes twins.
	Interval       time.Duration
	StaticFraction float64
	Queue          Queue
	// Guard is how long a node is labelled as draining before it is checked again and capped.
	Guard            time.Duration
	Performance, Eco Caps
	// AbsoluteCPU and AbsoluteGPU write caps in watts too, not only in percent.
	AbsoluteCPU, AbsoluteGPU bool
	// GPUModelCaps is JSON: a model's name to its minCapWatts and maxCapWatts.
	GPUModelCaps     string
	GPUProductLabels []string
	Budgets          []Budget
}

// Queue holds the inputs of queue_aware_v1 and forecast_v1.
type Queue struct {
	BaseFraction          float64
	Min, Max, PodsPerNode int
}

// Caps are those of one profile.
type Caps struct{ CPUPercent, GPUPercent, CPUWatts float64 }

// The values of Power.Policy.
const (
	PolicyStatic   = "static_partition"
	PolicyQueue    = "queue_aware_v1"
	PolicyRuleSwap = "rule_swap_v1"
	PolicyForecast = "forecast_v1"
	PolicyPodCaps  = "pod_caps_v1"
)

func (p *Power) settings() []setting {
	return []setting{
		{"power.enabled", "power", boolean(&p.Enabled), "false", "label and cap nodes; else the partition is only a preview"},
		{"power.nodeSelector", "power-node-selector", scalar(&p.Selector, "selector", nodeSelector), "node-role.kubernetes.io/worker", "the nodes that take part"},
		{"power.reservedLabel", "power-reserved-label", scalar(&p.ReservedLabel, "key", labelKey), "joulie.io/reserved", `a node with this label set to "true" takes no part`},
		{"power.profileLabel", "power-profile-label", scalar(&p.ProfileLabel, "key", labelKey), "joulie.io/power-profile", "the node label that shows the profile"},
		{"power.policy", "power-policy", oneOf(&p.Policy, PolicyStatic, PolicyQueue, PolicyForecast, PolicyRuleSwap, PolicyPodCaps), "static_partition", "how many nodes run at full power; pod_caps_v1 caps standard pods' GPUs instead"},
		{"power.maxSlowdown", "power-max-slowdown", capPercent(&p.MaxSlowdown), "5", "how much longer, in percent, a standard pod's GPU work may take under pod_caps_v1"},
		{"power.pack", "power-pack", boolean(&p.Pack), "true", "under pod_caps_v1, have the extender pack pods so that nodes empty"},
		{"power.interval", "power-interval", duration(&p.Interval, 0, 0), "1m", "how often NodeTwins are refreshed, and the period of rule_swap_v1"},
		{"power.guard", "power-guard", duration(&p.Guard, 0, 0), "30s", "how long a node drains before it is checked again and capped"},
		{"power.budgets", "power-budget", commaList[Budget]{&p.Budgets, addBudget}, "", "the most watts for the CPUs and GPUs of all selected nodes (200kW), of each value of a label (rack:30kW), or of one (rack=a:20kW)"},
		{"power.static.fraction", "power-static-fraction", number(&p.StaticFraction, 0, 1), "0.5", "share of nodes at full power under static_partition"},
		{"power.queue.baseFraction", "power-queue-base-fraction", number(&p.Queue.BaseFraction, 0, 1), "0.6", "share of nodes at full power while there are no performance pods"},
		{"power.queue.min", "power-queue-min", integer(&p.Queue.Min), "1", "fewest nodes at full power"},
		{"power.queue.max", "power-queue-max", integer(&p.Queue.Max), "1000000", "most nodes at full power; 0 for all"},
		{"power.queue.podsPerNode", "power-queue-pods-per-node", integer(&p.Queue.PodsPerNode), "10", "performance pods for each node at full power"},
		{"power.performance.cpuPercent", "power-performance-cpu-percent", capPercent(&p.Performance.CPUPercent), "100", "CPU cap of a performance node"},
		{"power.performance.gpuPercent", "power-performance-gpu-percent", capPercent(&p.Performance.GPUPercent), "100", "GPU cap of a performance node"},
		{"power.performance.cpuWatts", "power-performance-cpu-watts", number(&p.Performance.CPUWatts, 1, 100_000), "5000", "cap of each CPU package of a performance node, with --power-absolute-cpu-caps"},
		{"power.eco.cpuPercent", "power-eco-cpu-percent", capPercent(&p.Eco.CPUPercent), "60", "CPU cap of an eco node"},
		{"power.eco.gpuPercent", "power-eco-gpu-percent", capPercent(&p.Eco.GPUPercent), "70", "GPU cap of an eco node"},
		{"power.eco.cpuWatts", "power-eco-cpu-watts", number(&p.Eco.CPUWatts, 1, 100_000), "120", "cap of each CPU package of an eco node, with --power-absolute-cpu-caps"},
		{"power.absoluteCPUCaps", "power-absolute-cpu-caps", boolean(&p.AbsoluteCPU), "false", "write CPU caps in watts"},
		{"power.absoluteGPUCaps", "power-absolute-gpu-caps", boolean(&p.AbsoluteGPU), "false", "write GPU caps in watts too, where the model's range is known"},
		{"power.gpuModelCaps", "power-gpu-model-caps", scalar(&p.GPUModelCaps, "json", jsonText), "", "JSON from a GPU model to its minCapWatts and maxCapWatts"},
		{"power.gpuProductLabels", "power-gpu-product-labels", list(&p.GPUProductLabels, labelKey), "joulie.io/gpu.product,nvidia.com/gpu.product,amd.com/gpu.product,amd.com/gpu.family", "node labels that name the GPU model, where no agent does"},
	}
}

// powerVariables maps flags to the variables that Joulie's operator reads. TARE_* wins over them.
var powerVariables = map[string]string{
	"power-node-selector": "NODE_SELECTOR", "power-reserved-label": "RESERVED_LABEL_KEY", "power-profile-label": "POWER_PROFILE_LABEL",
	"power-policy": "POLICY_TYPE", "power-interval": "RECONCILE_INTERVAL", "power-static-fraction": "STATIC_HP_FRAC",
	"power-queue-base-fraction": "QUEUE_HP_BASE_FRAC", "power-queue-min": "QUEUE_HP_MIN", "power-queue-max": "QUEUE_HP_MAX",
	"power-queue-pods-per-node":     "QUEUE_PERF_PER_HP_NODE",
	"power-performance-cpu-percent": "CPU_PERFORMANCE_CAP_PCT_OF_MAX", "power-eco-cpu-percent": "CPU_ECO_CAP_PCT_OF_MAX",
	"power-performance-gpu-percent": "GPU_PERFORMANCE_CAP_PCT_OF_MAX", "power-eco-gpu-percent": "GPU_ECO_CAP_PCT_OF_MAX",
	"power-performance-cpu-watts": "PERFORMANCE_CAP_WATTS", "power-eco-cpu-watts": "ECO_CAP_WATTS",
	"power-absolute-cpu-caps": "CPU_WRITE_ABSOLUTE_CAPS", "power-absolute-gpu-caps": "GPU_WRITE_ABSOLUTE_CAPS",
	"power-gpu-model-caps": "GPU_MODEL_CAPS_JSON", "power-gpu-product-labels": "GPU_PRODUCT_LABEL_KEYS",
	"hardware-catalog": "HARDWARE_CATALOG_PATH", "listen": "METRICS_ADDR",
}

// keys lists the node and pod labels that the partition reads.
func (p *Power) keys() []string {
	keys := append([]string{p.ReservedLabel, p.ProfileLabel}, p.GPUProductLabels...)
	requirements, _ := p.Selector.Requirements()
	for _, r := range requirements {
		keys = append(keys, r.Key())
	}
	for _, b := range p.Budgets {
		if b.Label != "" {
			keys = append(keys, b.Label)
		}
	}
	return keys
}

func nodeSelector(s string) (labels.Selector, error) {
	parsed, err := labels.Parse(s)
	if err != nil {
		return nil, fmt.Errorf("%q is not a label selector such as joulie.io/managed=true", s)
	}
	return parsed, nil
}

func jsonText(s string) (string, error) {
	if s != "" && !json.Valid([]byte(s)) {
		return "", fmt.Errorf(`%s is not JSON such as {"NVIDIA L40S": {"minCapWatts": 200, "maxCapWatts": 350}}`, s)
	}
	return s, nil
}

// capPercent is like percent, but may have a fraction.
func capPercent(target *float64) *value[float64] {
	parse := number(target, 1, 100).parse
	return scalar(target, "percent", func(s string) (float64, error) { return parse(strings.TrimSuffix(s, "%")) })
}
