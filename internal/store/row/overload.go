package row

import "github.com/tare-k8s/tare/internal/model"

// Overload is a row of the view overload, less what it says of the run.
type Overload struct {
	Resource          string   `json:"resource"`
	Calibrated        bool     `json:"calibrated"`
	Promised          float64  `json:"promised"`
	Observed          *float64 `json:"observed"`
	ObservedNodeHours float64  `json:"observed_node_hours"`
	Multiplier        *float64 `json:"multiplier"`
	EvidenceNodeHours float64  `json:"evidence_node_hours"`
	NeededNodeHours   float64  `json:"needed_node_hours"`
}

// FromRisk flattens one resource's risk, and the saturation that was seen.
func FromRisk(r model.Resource, p model.RiskStatus) Overload {
	o := Overload{
		Resource: r.String(), Calibrated: p.Calibrated, Promised: p.Risk,
		ObservedNodeHours: p.ObservedHours, EvidenceNodeHours: p.EvidenceHours, NeededNodeHours: p.NeededHours,
	}
	if p.ObservedHours > 0 {
		o.Observed = &p.Saturated
	}
	if p.Calibrated {
		o.Multiplier = &p.Level
	}
	return o
}
