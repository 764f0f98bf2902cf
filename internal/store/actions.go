package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/row"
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
					row.NonZero(a.Workload.Namespace), row.NonZero(a.Workload.Ref().GroupKind()), row.NonZero(a.Workload.Name),
					row.NonZero(a.Pod), row.NonZero(a.Container), row.NonZero(a.Node), a.Before, a.After,
				}
			}))
	})
	return s.explain("record actions", err)
}

// LastActions returns a workload's newest actions, at most limit and newest first.
// A container, if named, leaves out those that were about another.
func (s *Store) LastActions(ctx context.Context, w model.Workload, container string, limit int) ([]model.Action, error) {
	// The rows report the error too.
	rows, _ := s.pool.Query(ctx, `
		SELECT at, action, outcome, coalesce(code, ''), coalesce(reason, ''),
			coalesce(pod, ''), coalesce(container, ''), coalesce(node, ''), before, after
		FROM tare_private.actions
		WHERE (cluster, namespace, workload, kind) = ($1, $2, $3, $4) AND ($5 = '' OR container IS NULL OR container = $5)
		ORDER BY at DESC, id DESC LIMIT $6`, s.cluster, w.Namespace, w.Name, w.Ref().GroupKind(), container, limit)
	actions, err := pgx.CollectRows(rows, func(r pgx.CollectableRow) (model.Action, error) {
		a := model.Action{Workload: w}
		err := r.Scan(&a.At, &a.Type, &a.Outcome, &a.Code, &a.Reason, &a.Pod, &a.Container, &a.Node, &a.Before, &a.After)
		a.At = a.At.UTC()
		return a, err
	})
	return actions, s.explain("read the last actions", err)
}

// HasEviction reports whether the audit trail has an eviction of a pod since a time, or one that failed and so may have happened.
func (s *Store) HasEviction(ctx context.Context, namespace, pod string, since time.Time) (has bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM tare_private.actions
		WHERE (cluster, action, namespace, pod) = ($1, 'evict', $2, $3) AND at >= $4 AND outcome IN ($5, $6))`,
		s.cluster, namespace, pod, since, string(model.OutcomeApplied), string(model.OutcomeFailed)).Scan(&has)
	return has, s.explain("look for an eviction", err)
}
