package store

import (
	"context"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// startups keeps the highest reading of each series and hour, so that a crash loop adds no more rows than a steady container does.
// Of equal readings it keeps the earliest.
func (w *batchWriter) startups(ctx context.Context) error {
	return execRows(ctx, w.tx, `
		INSERT INTO tare_private.startups AS s (cluster_id, hour, series_id, at, cpu)
		SELECT DISTINCT ON (hour, id) $1::integer, date_trunc('hour', at, 'UTC') AS hour, id, at, cpu
		FROM unnest($2::integer[], $3::timestamptz[], $4::bigint[]) n (id, at, cpu) WHERE id <> 0
		ORDER BY hour, id, cpu DESC, at
		ON CONFLICT (cluster_id, hour, series_id) DO UPDATE SET at = excluded.at, cpu = excluded.cpu
		WHERE excluded.cpu > s.cpu OR excluded.cpu = s.cpu AND excluded.at < s.at`, []any{w.cluster},
		rowsOf(w.batch.Startups, func(s *model.Startup) []any { return []any{w.idOf[s.SeriesKey], s.At, int64(s.CPU)} }))
}

func (r *reading) startups(ctx context.Context) error {
	return forEachRaw(ctx, r.tx, `SELECT series_id, at, cpu FROM tare_private.startups
		WHERE cluster_id = $1 AND hour >= $2 AND at BETWEEN $3 AND $4 ORDER BY hour, series_id`,
		[]any{r.cluster, r.from.Truncate(time.Hour), r.from, r.Recent.To},
		func(raw rawRow) {
			if place, ok := r.places[raw.int32(0)]; ok {
				r.Startups = append(r.Startups, model.Startup{SeriesKey: r.Series[place].SeriesKey, At: raw.time(1), CPU: model.Amount(raw.int64(2))})
			}
		})
}
