package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/row"
)

// Watermark is the last minute stored; zero before the first Write.
func (s *Store) Watermark(ctx context.Context) (time.Time, error) {
	_, watermark, err := scanCluster(s.pool.QueryRow(ctx, selectCluster, s.cluster))
	return watermark, s.explain("read the watermark", err)
}

const selectCluster = `SELECT id, watermark FROM tare_private.clusters WHERE name = $1`

// scanCluster reads the answer to selectCluster. A cluster without usage has a zero watermark.
func scanCluster(r pgx.Row) (id int32, watermark time.Time, err error) {
	var at *time.Time
	if err := r.Scan(&id, &at); err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return 0, time.Time{}, err
	}
	if at != nil {
		watermark = at.UTC()
	}
	return id, watermark, nil
}

// Write stores a batch and moves the watermark, in one transaction. It returns
// model.ErrWatermarkMoved, and stores nothing, if the batch doesn't follow the watermark.
func (s *Store) Write(ctx context.Context, b model.Batch) error {
	err := b.Validate()
	if err == nil {
		_, err = s.clusterID(ctx)
	}
	if err == nil {
		err = s.transact(ctx, func(tx pgx.Tx) error { return s.write(ctx, tx, &b) })
	}
	return s.explain("store usage", err)
}

func (s *Store) write(ctx context.Context, tx pgx.Tx, b *model.Batch) error {
	cluster, watermark, err := scanCluster(tx.QueryRow(ctx, selectCluster+` FOR UPDATE`, s.cluster))
	if err != nil {
		return err
	}
	if !watermark.Equal(b.After) {
		return model.ErrWatermarkMoved
	}
	ids, err := registerSeries(ctx, tx, cluster, b)
	if err != nil {
		return err
	}
	if err := writeSamples(ctx, tx, cluster, b, ids); err != nil {
		return err
	}
	if err := writeStartups(ctx, tx, cluster, b, ids); err != nil {
		return err
	}
	if err := writeNodes(ctx, tx, cluster, b.Nodes); err != nil {
		return err
	}
	if err := s.writeKills(ctx, tx, b.OOMKills); err != nil {
		return err
	}
	if err := s.writeGaps(ctx, tx, b); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `UPDATE tare_private.clusters SET watermark = $2 WHERE id = $1`, cluster, b.Span.To)
	return err
}

func writeNodes(ctx context.Context, tx pgx.Tx, cluster int32, nodes []model.NodeSample) error {
	return copyRows(ctx, tx, "node_minutes", "cluster_id node minute load1 cpu_watts gpu_watts cpu_source gpu_source",
		rowsOf(nodes, func(n *model.NodeSample) []any {
			return []any{cluster, n.Node, n.Minute, n.Load1, n.CPUWatts, n.GPUWatts, row.NonZero(n.CPUSource), row.NonZero(n.GPUSource)}
		}))
}

func (s *Store) writeKills(ctx context.Context, tx pgx.Tx, kills []model.OOMKill) error {
	var batch pgx.Batch
	for _, k := range kills {
		batch.Queue(`
			INSERT INTO tare_private.oom_kills (cluster, at, namespace, pod, container, kind, workload, controller, slot, memory_limit)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING`,
			s.cluster, k.At, k.Namespace, k.Pod, k.Container, k.Workload.Kind, k.Workload.Name, k.Controller, k.Slot, int64(k.Limit))
	}
	return tx.SendBatch(ctx, &batch).Close()
}

// writeGaps merges each gap with those that it touches, so that an outage is one row however it was read.
func (s *Store) writeGaps(ctx context.Context, tx pgx.Tx, b *model.Batch) error {
	gaps := b.Gaps
	if !b.After.IsZero() && b.After.Before(b.Span.From) {
		gaps = append([]model.Span{{From: b.After, To: b.Span.From}}, gaps...)
	}
	var batch pgx.Batch
	for _, gap := range gaps {
		batch.Queue(`
			WITH touched AS (
				DELETE FROM tare_private.gaps WHERE cluster = $1 AND ends_at >= $2 AND starts_at <= $3
				RETURNING starts_at, ends_at)
			INSERT INTO tare_private.gaps (cluster, starts_at, ends_at)
			SELECT $1, least($2, min(starts_at)), greatest($3, max(ends_at)) FROM touched`,
			s.cluster, gap.From, gap.To)
	}
	return tx.SendBatch(ctx, &batch).Close()
}
