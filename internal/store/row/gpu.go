package row

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// GPU is a row of the view gpu_recommendations.
type GPU struct {
	Cluster      string            `json:"cluster"`
	Namespace    string            `json:"namespace"`
	Kind         string            `json:"kind"`
	APIGroup     *string           `json:"api_group"`
	Workload     string            `json:"workload"`
	ComputedAt   time.Time         `json:"computed_at"`
	Labels       map[string]string `json:"labels"`
	Model        *string           `json:"gpu_model"`
	Profile      *string           `json:"mig_profile"`
	Shared       bool              `json:"shared"`
	GPUs         float64           `json:"gpus"`
	HistoryHours float64           `json:"history_hours"`
	GPUHours     float64           `json:"gpu_hours"`
	IdleGPUHours float64           `json:"idle_gpu_hours"`
	IdleCost     float64           `json:"idle_cost"`
	Currency     string            `json:"currency"`
	PriceSource  model.PriceSource `json:"price_source"`
	Utilisation  float64           `json:"mean_utilisation"`
	BusiestHour  float64           `json:"busiest_hour_utilisation"`
	PeakMemory   *model.Bytes      `json:"peak_memory_bytes"`
	Memory       *model.Bytes      `json:"memory_bytes"`
	KWh          *float64          `json:"kwh"`
	LastSeenAt   time.Time         `json:"last_seen_at"`
	LastBusyAt   *time.Time        `json:"last_busy_at"`
	Advice       model.GPUAdvice   `json:"advice"`
	Target       *string           `json:"target"`
	Confidence   model.Confidence  `json:"confidence"`
	Reason       string            `json:"reason"`
}

// FromGPUUse flattens a run's advice on GPUs. It is never nil.
func FromGPUUse(cluster string, at time.Time, use *model.GPUUse) []GPU {
	rows := make([]GPU, len(use.Workloads))
	for i := range rows {
		p := &use.Workloads[i]
		rows[i] = GPU{
			Cluster: cluster, Namespace: p.Workload.Namespace, Kind: p.Workload.Kind, APIGroup: NonZero(p.Workload.Group), Workload: p.Workload.Name,
			ComputedAt: asStored(at), Labels: Labels(p.Labels), Model: NonZero(p.Model), Profile: NonZero(p.Profile), Shared: p.Shared,
			GPUs: thousandths(p.GPUs), HistoryHours: hundredths(p.HistoryHours), GPUHours: hundredths(p.Hours), IdleGPUHours: hundredths(p.IdleHours),
			IdleCost: hundredths(p.IdleCost), Currency: use.Currency, PriceSource: p.Source,
			Utilisation: thousandths(p.Utilisation), BusiestHour: thousandths(p.BusiestHour), PeakMemory: Bytes(p.PeakMemory), Memory: Bytes(p.Memory),
			KWh: NonZero(thousandths(p.KWh)), LastSeenAt: p.LastSeen, LastBusyAt: NonZero(p.LastBusy),
			Advice: p.Advice, Target: NonZero(p.Target), Confidence: p.Confidence, Reason: p.Reason,
		}
	}
	return rows
}
