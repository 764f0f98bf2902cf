package row

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// HPA is a row of the view hpa_recommendations. Amounts are in Unit.
type HPA struct {
	Cluster      string          `json:"cluster"`
	Namespace    string          `json:"namespace"`
	Kind         string          `json:"kind"`
	APIGroup     *string         `json:"api_group"`
	Workload     string          `json:"workload"`
	HPA          string          `json:"hpa"`
	ScaledObject *string         `json:"scaled_object"`
	Resource     string          `json:"resource"`
	Container    *string         `json:"container"`
	ComputedAt   time.Time       `json:"computed_at"`
	Status       model.HPAStatus `json:"status"`
	Unit         string          `json:"unit"`

	TargetUtilization *int       `json:"target_utilization"`
	Threshold         *int64     `json:"threshold"`
	MinReplicas       *int       `json:"min_replicas"`
	MaxReplicas       *int       `json:"max_replicas"`
	CurrentReplicas   *int       `json:"current_replicas"`
	MeanReplicas      *float64   `json:"mean_replicas"`
	MostReplicas      *int       `json:"most_replicas"`
	HoursAtMax        *int       `json:"hours_at_max"`
	ScaledAt          *time.Time `json:"scaled_at"`
	PeakDemand        *int64     `json:"peak_demand"`

	DeclaredRequest        *int64 `json:"declared_request"`
	StaticRequest          *int64 `json:"static_request"`
	DecoupledRequest       *int64 `json:"decoupled_request"`
	DecoupledStaticRequest *int64 `json:"decoupled_static_request"`

	RecommendedMin         *int     `json:"recommended_min_replicas"`
	RecommendedMax         *int     `json:"recommended_max_replicas"`
	RecommendedUtilization *int     `json:"recommended_target_utilization"`
	LateHours              []string `json:"late_hours"`
	AdviceCodes            []string `json:"advice_codes"`
	Advice                 *string  `json:"advice"`
}

// FromHPAPlan flattens what was found of a target at the given time.
func FromHPAPlan(cluster string, at time.Time, p *model.HPAPlan) HPA {
	t, a := &p.HPA, &p.Advice
	amount := func(a model.Amount) int64 {
		if t.Resource == model.CPU {
			return int64(a.Millicores())
		}
		return int64(a)
	}
	h := HPA{
		Cluster: cluster, Namespace: p.Workload.Namespace, Kind: p.Workload.Kind, APIGroup: NonZero(p.Workload.Group), Workload: p.Workload.Name,
		HPA: t.Name, Resource: t.Resource.String(), Container: NonZero(t.Container), ComputedAt: asStored(at),
		Status: p.Status, Unit: model.PerResource[string]{"millicores", "bytes"}[t.Resource],

		TargetUtilization: NonZero(t.Utilisation), Threshold: NonZero(amount(p.Threshold)), MinReplicas: NonZero(t.Min), MaxReplicas: NonZero(t.Max),
		MeanReplicas: NonZero(hundredths(p.MeanReplicas)), MostReplicas: NonZero(p.MostReplicas), ScaledAt: NonZero(p.ScaledAt.UTC()),

		DeclaredRequest: NonZero(amount(p.Declared)), StaticRequest: NonZero(amount(p.Static)),
		DecoupledRequest: NonZero(amount(p.Decoupled)), DecoupledStaticRequest: NonZero(amount(p.DecoupledStatic)),

		RecommendedMin: NonZero(a.Min), RecommendedMax: NonZero(a.Max), RecommendedUtilization: NonZero(a.Utilisation),
		LateHours: append([]string{}, a.LateHours...), AdviceCodes: []string{}, Advice: NonZero(a.Notes.Reason()),
	}
	for _, note := range a.Notes {
		h.AdviceCodes = append(h.AdviceCodes, string(note.Code))
	}
	if t.Owner.Kind == model.KindScaledObject {
		h.ScaledObject = &t.Owner.Name
	}
	if t.Min > 0 {
		h.CurrentReplicas = &t.Replicas
	}
	if p.MostReplicas > 0 {
		h.HoursAtMax = &p.HoursAtMax
	}
	if p.PeakDemand != model.Missing {
		h.PeakDemand = new(amount(p.PeakDemand))
	}
	return h
}
