package store

import (
	"cmp"
	"context"
	"time"
)

// gaps merges each gap with those that it touches, so that an outage is one row however it was read.
// A gap is the cluster's: the first shard to pass a minute may open one, and any with usage there closes it.
func (w *batchWriter) gaps(ctx context.Context) error {
	b := w.whole
	var starts, ends []time.Time
	if !b.After.IsZero() && b.After.Before(b.Span.From) {
		starts, ends = append(starts, b.After), append(ends, b.Span.From)
	}
	for _, gap := range b.Gaps {
		starts, ends = append(starts, gap.From), append(ends, gap.To)
	}
	// A first batch lists no gap before its first sample.
	measured := b.Span.To
	for i := range b.Series {
		if first := b.Series[i].FirstMinute(b.Span); !first.IsZero() && !first.After(measured) {
			measured = first.Add(-time.Minute)
		}
	}
	_, err := w.tx.Exec(ctx, `
		WITH touched AS (
			DELETE FROM tare_private.gaps WHERE cluster = $1 AND ends_at >= $2 AND starts_at <= $3
			RETURNING tstzrange(starts_at, ends_at) AS gap)
		INSERT INTO tare_private.gaps (cluster, starts_at, ends_at)
		SELECT $1, lower(gap), upper(gap)
		FROM (SELECT coalesce(range_agg(gap), '{}') FROM touched) stored (gaps),
			(SELECT coalesce(range_agg(tstzrange(a, b)), '{}') FROM unnest($4::timestamptz[], $5::timestamptz[]) n (a, b)) seen (gaps),
			unnest(stored.gaps - (multirange(tstzrange($6, $3)) - seen.gaps) + seen.gaps * multirange(tstzrange($7, NULL))) gap`,
		w.store.cluster, cmp.Or(b.After, b.Span.From), b.Span.To, starts, ends, measured, w.clusterWatermark)
	return err
}
