// Package explain tells how a run got from samples to one workload's sizes, in words or as JSON.
// It is pure, and only reads what the run recorded: nothing is decided again.
package explain

import (
	"fmt"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/row"
)

// Explanation is all that is said of one workload. Its JSON is the output of `tare explain -o json`.
type Explanation struct {
	Cluster      string    `json:"cluster"`
	Namespace    string    `json:"namespace"`
	Kind         string    `json:"kind"`
	Workload     string    `json:"workload"`
	ComputedAt   time.Time `json:"computed_at"`
	UsageThrough time.Time `json:"usage_through"`
	Strategy     string    `json:"strategy"`
	// Namespaces are those that were read from Prometheus; nil for all, or for a stored run.
	Namespaces []string `json:"namespaces"`
	// Stale says why the numbers may be out of date; nil if they are fresh.
	Stale      *string     `json:"stale"`
	Containers []Container `json:"containers"`
	HPAs       []HPA       `json:"hpas"`
	Pods       []Pod       `json:"pods"`
	// Overload is the saturation of the whole cluster's nodes, for CPU and for memory.
	Overload []row.Overload `json:"overload"`
	// Actions are newest first, and nil where no database was asked.
	Actions []Action `json:"actions"`

	evict bool
}

// Container is a row of workload_recommendations, with the steps that led to it.
type Container struct {
	row.Workload
	Steps []Step `json:"steps"`
	// Rules bore on this hour's size, and StaticRules besides on the static one.
	Rules       model.Notes `json:"rules"`
	StaticRules model.Notes `json:"static_rules"`

	recommendation *model.Recommendation
}

// Action is a row of the view actions.
type Action struct {
	At          time.Time        `json:"at"`
	Action      string           `json:"action"`
	Outcome     model.Outcome    `json:"outcome"`
	Code        *model.Code      `json:"code"`
	Pod         *string          `json:"pod"`
	Description string           `json:"description"`
	Before      map[string]int64 `json:"before"`
	After       map[string]int64 `json:"after"`
}

// New explains a workload that Find returned, or only one of its containers, as seen at the time now.
func New(cluster string, d *model.Decisions, w model.Workload, container string, now time.Time) *Explanation {
	e := &Explanation{
		Cluster: cluster, Namespace: w.Namespace, Kind: w.Kind, Workload: w.Name,
		ComputedAt: d.At.UTC(), UsageThrough: d.Through.UTC(), Strategy: d.Strategy,
		Stale: row.NonZero(staleness(d, now)), HPAs: hpas(cluster, d, w), Pods: pods(d, w, container), evict: d.Evict,
	}
	for _, r := range model.AllResources {
		e.Overload = append(e.Overload, row.FromRisk(r, d.Risks[r]))
	}
	for i := range d.Workloads {
		r := &d.Workloads[i]
		if r.Workload != w || container != "" && r.Container != container {
			continue
		}
		e.Containers = append(e.Containers, Container{
			Workload: row.FromRecommendation(cluster, d.At, r, &d.Bill), recommendation: r,
			Steps: steps(d, r), Rules: append(model.Notes{}, r.Notes...),
			StaticRules: slices.DeleteFunc(append(model.Notes{}, r.StaticNotes...), func(n model.Note) bool { return slices.Contains(r.Notes, n) }),
		})
	}
	return e
}

// SetActions adds the workload's last actions, newest first.
func (e *Explanation) SetActions(actions []model.Action) {
	e.Actions = make([]Action, len(actions))
	for i, a := range actions {
		e.Actions[i] = Action{
			At: a.At.UTC(), Action: a.Type, Outcome: a.Outcome, Code: row.NonZero(a.Code), Pod: row.NonZero(a.Pod),
			Description: a.Describe(), Before: a.Before, After: a.After,
		}
	}
}

func staleness(d *model.Decisions, now time.Time) string {
	if age := now.Sub(d.At); age > d.Windows.StaleAfter {
		return fmt.Sprintf("the latest run is %s old: is `tare recommend` running? The view tare.runs shows failed runs", span(age))
	}
	if lag := d.At.Sub(d.Through); lag > d.Windows.StaleAfter {
		return fmt.Sprintf("the usage ends %s before the run: are the collector and Prometheus running?", span(lag))
	}
	return ""
}
