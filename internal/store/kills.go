package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
)

// RecordKills stores OOM kills that were read from pods, which may be gone before
// Prometheus has seen them. A kill that is stored already stays as it is.
func (s *Store) RecordKills(ctx context.Context, kills []model.OOMKill) error {
	err := s.transact(ctx, func(tx pgx.Tx) error { return s.writeKills(ctx, tx, kills) })
	return s.explain("record OOM kills", err)
}

func (w *batchWriter) kills(ctx context.Context) error {
	return w.store.writeKills(ctx, w.tx, w.batch.OOMKills)
}

func (s *Store) writeKills(ctx context.Context, tx pgx.Tx, kills []model.OOMKill) error {
	var batch pgx.Batch
	for _, k := range kills {
		batch.Queue(`
			INSERT INTO tare_private.oom_kills (cluster, at, namespace, pod, container, kind, workload, controller, slot, memory_limit)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING`,
			s.cluster, k.At, k.Namespace, k.Pod, k.Container, k.Workload.GroupKind(), k.Workload.Name, k.Controller, k.Slot, int64(k.Limit))
	}
	return tx.SendBatch(ctx, &batch).Close()
}

func (r *reading) kills(ctx context.Context) error {
	var k model.OOMKill
	var kind, workload string
	return forEach(ctx, r.tx, `SELECT at, namespace, pod, container, kind, workload, controller, slot, memory_limit
		FROM tare_private.oom_kills WHERE cluster = $1 AND at BETWEEN $2 AND $3 ORDER BY at, namespace, pod, container`,
		[]any{r.store.cluster, r.from, r.at},
		[]any{&k.At, &k.Namespace, &k.Pod, &k.Container, &kind, &workload, &k.Controller, &k.Slot, &k.Limit},
		func() error {
			k.At, k.Workload = k.At.UTC(), model.ParseRef(kind, workload)
			r.OOMKills = append(r.OOMKills, k)
			return nil
		})
}
