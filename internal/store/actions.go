package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/row"
)

// RecordActions adds to the audit trail, all of the actions or none.
func (s *Store) RecordActions(ctx context.Context, actions []model.Action) error {
	if len(actions) == 0 {
		return nil
	}
	err := s.transact(ctx, func(tx pgx.Tx) error {
		return copyRows(ctx, tx, "actions", "cluster at action outcome code reason namespace kind workload pod container node before after",
			rowsOf(actions, func(a *model.Action) []any {
				return []any{
					s.cluster, a.At, a.Type, string(a.Outcome), row.NonZero(string(a.Code)), freeText(a.Reason),
					row.NonZero(a.Workload.Namespace), row.NonZero(a.Workload.Kind), row.NonZero(a.Workload.Name),
					row.NonZero(a.Pod), row.NonZero(a.Container), row.NonZero(a.Node), a.Before, a.After,
				}
			}))
	})
	return s.explain("record actions", err)
}
