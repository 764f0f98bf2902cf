package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tare-k8s/tare/internal/model"
)

// Watermark is the minute that the shard reads on from; zero before the first Write.
func (s *Store) Watermark(ctx context.Context) (time.Time, error) {
	var watermark zeronull.Timestamptz
	err := s.pool.QueryRow(ctx, `SELECT max(s.watermark) FROM tare_private.shards s JOIN tare_private.clusters c ON c.id = s.cluster_id
		WHERE c.name = $1 AND s.name = $2`, s.cluster, s.own.shard().name).Scan(&watermark)
	return time.Time(watermark).UTC(), s.explain("read the watermark", err)
}

// Write stores a batch and moves the watermark, in one transaction. It returns
// model.ErrWatermarkMoved, and stores nothing, if the batch doesn't follow the watermark, or
// model.ErrFuture if it ends well after the database's now.
// It leaves out the namespaces of other shards, and the minutes that a namespace already has.
func (s *Store) Write(ctx context.Context, b model.Batch) error {
	namespaces := map[string]bool{}
	for i := range b.Series {
		namespaces[b.Series[i].Namespace] = true
	}
	for i := range b.GPUHours {
		if h := &b.GPUHours[i]; h.Pod != "" {
			namespaces[h.Namespace] = true
		}
	}
	err := b.Validate()
	if err == nil {
		err = s.asWriter(ctx, b.Span.To, namespaces, func(w *writer) error { return s.write(ctx, w, &b) })
	}
	return s.explain("store usage", err)
}

// batchWriter is a writer that stores one batch.
type batchWriter struct {
	*writer
	store *Store
	// batch is the part that is the shard's to store, of the whole that the collector gave.
	batch, whole *model.Batch
	// ids is parallel to the batch's Series, and idOf has the same by key. A series that was never measured has 0.
	ids  []int32
	idOf map[model.SeriesKey]int32
	// clusterWatermark is known once the cluster's row is locked.
	clusterWatermark time.Time
}

func (s *Store) write(ctx context.Context, shard *writer, b *model.Batch) error {
	if !shard.watermark.Equal(b.After) {
		return model.ErrWatermarkMoved
	}
	w := &batchWriter{writer: shard, store: s, batch: shard.unstored(*b), whole: b}
	return inTurn(ctx, w.series, w.samples, w.startups, w.limitUse, w.hpaHours, w.kills, w.lockCluster, w.nodes, w.gpuHours, w.gaps, w.advance)
}

// lockCluster makes the shards take turns, for what they all write.
func (w *batchWriter) lockCluster(ctx context.Context) (err error) {
	_, w.clusterWatermark, err = scanCluster(w.tx.QueryRow(ctx, selectCluster+` FOR UPDATE`, w.store.cluster))
	return err
}

func (w *batchWriter) advance(ctx context.Context) error {
	_, err := w.tx.Exec(ctx, `
		WITH shard AS (UPDATE tare_private.shards SET watermark = $3, seen_at = clock_timestamp() WHERE id = $2),
			advanced AS (UPDATE tare_private.namespaces SET through = greatest(through, $3) WHERE cluster_id = $1 AND shard_id = $2)
		UPDATE tare_private.clusters SET watermark = greatest(watermark, $3) WHERE id = $1`, w.cluster, w.id, w.batch.Span.To)
	return err
}

// unstored is the part of a batch that is the shard's to store, and is not stored yet.
func (w *writer) unstored(b model.Batch) *model.Batch {
	all := b.Series
	b.Series = make([]model.Series, 0, len(all))
	for _, s := range all {
		if !w.collects(s.Namespace) {
			continue
		}
		if through := w.assignments[s.Namespace].through; through.After(b.Span.From) {
			s.Samples = slices.Clone(s.Samples)
			for i := range min(model.Span{From: b.Span.From, To: through}.Minutes(), len(s.Samples)) {
				s.Samples[i] = model.NoSample
			}
		}
		b.Series = append(b.Series, s)
	}
	// A kill may be reported late, so only minutes that are read a second time lose theirs.
	b.OOMKills = slices.DeleteFunc(slices.Clone(b.OOMKills), func(k model.OOMKill) bool {
		h, known := w.assignments[k.Namespace]
		return known && (h.shard != w.id || h.through.After(b.Span.From) && !k.At.After(h.through))
	})
	b.HPAHours = slices.DeleteFunc(slices.Clone(b.HPAHours), func(h model.HPAHour) bool { return !w.collects(h.Namespace) })
	b.GPUHours = slices.DeleteFunc(slices.Clone(b.GPUHours), func(h model.GPUHour) bool { return h.Pod != "" && !w.collects(h.Namespace) })
	return &b
}
