// Package row flattens decisions into the public rows. The SQL views and
// `tare scan` are both filled from it, so that they agree. The JSON keys of a row also name its table's columns.
package row

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// Workload is a row of the view workload_recommendations. Its JSON keys are the
// view's columns, and nil is null: not set, or not known.
type Workload struct {
	Cluster      string            `json:"cluster"`
	Namespace    string            `json:"namespace"`
	Kind         string            `json:"kind"`
	Workload     string            `json:"workload"`
	Container    string            `json:"container"`
	ComputedAt   time.Time         `json:"computed_at"`
	Mode         model.Mode        `json:"mode"`
	Replicas     int               `json:"replicas"`
	Labels       map[string]string `json:"labels"`
	HistoryHours float64           `json:"history_hours"`
	Status       model.Code        `json:"status"`
	Reason       *string           `json:"reason"`
	OOMCount     int               `json:"oom_count"`

	CPUDeclared *model.Millicores `json:"cpu_declared_millicores"`
	CPUCurrent  *model.Millicores `json:"cpu_current_millicores"`
	CPUBase     *model.Millicores `json:"cpu_base_millicores"`
	CPUPeak     *model.Millicores `json:"cpu_peak_millicores"`
	CPURequest  *model.Millicores `json:"cpu_request_millicores"`
	CPUStatic   *model.Millicores `json:"cpu_static_millicores"`
	CPULimit    *model.Millicores `json:"cpu_limit_millicores"`

	MemoryDeclared *model.Bytes `json:"memory_declared_bytes"`
	MemoryCurrent  *model.Bytes `json:"memory_current_bytes"`
	MemoryBase     *model.Bytes `json:"memory_base_bytes"`
	MemoryPeak     *model.Bytes `json:"memory_peak_bytes"`
	MemoryRequest  *model.Bytes `json:"memory_request_bytes"`
	MemoryStatic   *model.Bytes `json:"memory_static_bytes"`
	MemoryLimit    *model.Bytes `json:"memory_limit_bytes"`

	APIGroup            *string           `json:"api_group"`
	CPUDeclaredLimit    *model.Millicores `json:"cpu_declared_limit_millicores"`
	MemoryDeclaredLimit *model.Bytes      `json:"memory_declared_limit_bytes"`
	CPUBurstable        *model.Millicores `json:"cpu_burstable_millicores"`
	MemoryBurstable     *model.Bytes      `json:"memory_burstable_bytes"`
	CPUDecoupled        *model.Millicores `json:"cpu_decoupled_millicores"`
	MemoryDecoupled     *model.Bytes      `json:"memory_decoupled_bytes"`

	MonthlyCost   *float64 `json:"monthly_cost"`
	MonthlySaving *float64 `json:"monthly_saving"`
}

// FromRecommendation flattens a recommendation that was computed at the given time.
func FromRecommendation(cluster string, at time.Time, r *model.Recommendation, bill *model.Bill) Workload {
	cpu, memory := r.Usage[model.CPU], r.Usage[model.Memory]
	w := Workload{
		Cluster:      cluster,
		Namespace:    r.Workload.Namespace,
		Kind:         r.Workload.Kind,
		Workload:     r.Workload.Name,
		Container:    r.Container,
		ComputedAt:   asStored(at),
		Mode:         r.Mode,
		Replicas:     r.Replicas,
		Labels:       Labels(r.Labels),
		HistoryHours: hundredths(r.HistoryHours),
		Status:       r.Status,
		Reason:       NonZero(r.Reason),
		OOMCount:     r.OOMCount,

		CPUDeclared: NonZero(r.Declared.Requests.CPU),
		CPUCurrent:  NonZero(r.Current.Requests.CPU),
		CPUBase:     Millicores(cpu.Base),
		CPUPeak:     Millicores(cpu.Peak),
		CPURequest:  NonZero(r.Admission.Requests.CPU),
		CPUStatic:   NonZero(r.Static.CPU),
		CPULimit:    NonZero(r.Admission.Limits.CPU),

		MemoryDeclared: NonZero(r.Declared.Requests.Memory),
		MemoryCurrent:  NonZero(r.Current.Requests.Memory),
		MemoryBase:     Bytes(memory.Base),
		MemoryPeak:     Bytes(memory.Peak),
		MemoryRequest:  NonZero(r.Admission.Requests.Memory),
		MemoryStatic:   NonZero(r.Static.Memory),
		MemoryLimit:    NonZero(r.Admission.Limits.Memory),

		APIGroup:            NonZero(r.Workload.Group),
		CPUDeclaredLimit:    NonZero(r.Declared.Limits.CPU),
		MemoryDeclaredLimit: NonZero(r.Declared.Limits.Memory),
		CPUBurstable:        NonZero(r.Burstable.CPU),
		MemoryBurstable:     NonZero(r.Burstable.Memory),
		CPUDecoupled:        NonZero(r.Decoupled.CPU),
		MemoryDecoupled:     NonZero(r.Decoupled.Memory),
	}
	if len(bill.Pools) > 0 {
		if w.MonthlyCost = new(hundredths(r.MonthlyCost)); bill.Unknown == "" {
			w.MonthlySaving = new(hundredths(r.MonthlySaving))
		}
	}
	return w
}
