package store

import (
	"context"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/row"
)

// promises adds the run's rows to the view overload. They go when the run's own row does.
func (p *publication) promises(ctx context.Context) error {
	return copyRows(ctx, p.tx, "promises", `run_id resource promised observed observed_hours multiplier evidence_hours needed_hours`,
		rowsOf(model.AllResources[:], func(r *model.Resource) []any {
			o := row.FromPromise(*r, p.decisions.Promises[*r])
			return []any{p.id, o.Resource, o.Promised, o.Observed, o.ObservedNodeHours, o.Multiplier, o.EvidenceNodeHours, o.NeededNodeHours}
		}))
}
