package page

import (
	"math"

	"github.com/tare-k8s/tare/internal/cli/report/advice"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// row is one container of a workload, as format.js describes it. A large cluster repeats each key 10,000 times.
type row struct {
	Namespace string                  `json:"ns"`
	Kind      string                  `json:"kind"`
	Name      string                  `json:"name"`
	Container string                  `json:"c"`
	Labels    map[string]string       `json:"labels,omitempty"`
	Pods      int                     `json:"pods"`
	Hours     int                     `json:"hours"`
	Partial   bool                    `json:"partial,omitempty"`
	Status    model.Code              `json:"status"`
	Reason    string                  `json:"why,omitempty"`
	OOMs      int                     `json:"ooms,omitempty"`
	Kills     []int                   `json:"kills,omitempty"`
	Sizes     model.PerResource[size] `json:"sizes"`
}

// size is one resource of one replica, in millicores or MiB. 0 is "not set".
type size struct {
	Declared float64 `json:"from"`
	Static   float64 `json:"to"`
	// Current is the highest replica's, and is left out where it is as declared.
	Current       float64 `json:"now,omitempty"`
	DeclaredLimit float64 `json:"fromMax,omitempty"`
	Limit         float64 `json:"toMax,omitempty"`
	Held          bool    `json:"held,omitempty"`
	// Fit is "under", "over" or empty.
	Fit    string  `json:"fit,omitempty"`
	Top    float64 `json:"top,omitempty"`
	Series string  `json:"use,omitempty"`
}

func newRow(rec *model.Recommendation, a *advice.Advice, w *week) row {
	out := row{
		Namespace: rec.Workload.Namespace, Kind: rec.Workload.Ref().GroupKind(), Name: rec.Workload.Name, Container: rec.Container,
		Labels: rec.Labels, Pods: rec.Replicas, Hours: int(rec.HistoryHours), Status: a.Status, Reason: a.Reason,
		Partial: a.Partial, OOMs: rec.OOMCount, Kills: w.kills,
	}
	for _, r := range model.AllResources {
		steps := func(a model.Amount) float64 { return math.Round(100*float64(a)/float64(r.Step())) / 100 }
		series, top := encode(r, w.highest[r][:])
		s := size{
			Declared: steps(rec.Declared.Requests.Get(r)), Static: steps(a.Size.Requests.Get(r)),
			DeclaredLimit: steps(rec.Declared.Limits.Get(r)), Limit: steps(a.Size.Limits.Get(r)),
			Held: a.Excluded[r], Fit: fit(rec, a, r), Top: steps(top), Series: series,
		}
		if current := steps(rec.Current.Requests.Get(r)); current != s.Declared {
			s.Current = current
		}
		out.Sizes[r] = s
	}
	return out
}

// fit judges the declared request. Usage above it counts even where a guard rail forbids the raise.
func fit(rec *model.Recommendation, a *advice.Advice, r model.Resource) string {
	declared, static := rec.Declared.Requests.Get(r), a.Size.Requests.Get(r)
	switch need := max(static, rec.Usage[r].Highest); {
	case declared == 0 && rec.Replicas == 0:
		// Without a pod, what is declared may just be unknown.
	case need > declared && !guard.InDeadBand(r, declared, need):
		return "under"
	case static < declared && !guard.InDeadBand(r, declared, static):
		return "over"
	}
	return ""
}
