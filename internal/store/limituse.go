package store

import (
	"context"

	"github.com/tare-k8s/tare/internal/model"
)

// limitUse keeps the highest readings of each series and day, and rewrites a row only when one rises.
func (w *batchWriter) limitUse(ctx context.Context) error {
	return execRows(ctx, w.tx, `
		INSERT INTO tare_private.limit_use AS u (cluster_id, day, series_id, unreclaimable, throttled)
		SELECT $1::integer, day, id, max(unreclaimable), max(throttled)
		FROM unnest($2::integer[], $3::timestamptz[], $4::bigint[], $5::integer[]) n (id, day, unreclaimable, throttled)
		WHERE id <> 0 GROUP BY day, id
		ON CONFLICT (cluster_id, day, series_id) DO UPDATE
		SET unreclaimable = greatest(u.unreclaimable, excluded.unreclaimable), throttled = greatest(u.throttled, excluded.throttled)
		WHERE excluded.unreclaimable > u.unreclaimable OR excluded.throttled > u.throttled`, []any{w.cluster},
		rowsOf(w.batch.LimitUse, func(u *model.LimitUse) []any {
			return []any{w.idOf[u.SeriesKey], u.Day(), int64(u.Unreclaimable), u.Throttled}
		}))
}

// limitUse takes in the whole of the first and the last day.
func (r *reading) limitUse(ctx context.Context) error {
	return forEachRaw(ctx, r.tx, `SELECT series_id, max(unreclaimable), max(throttled) FROM tare_private.limit_use
		WHERE cluster_id = $1 AND day >= $2 AND day < $3 GROUP BY series_id ORDER BY series_id`,
		[]any{r.cluster, model.DayOf(r.from), r.Recent.To},
		func(raw rawRow) {
			if place, ok := r.places[raw.int32(0)]; ok {
				r.LimitUse = append(r.LimitUse, model.LimitUse{
					SeriesKey: r.Series[place].SeriesKey, Unreclaimable: model.Amount(raw.int64(1)), Throttled: raw.int32(2),
				})
			}
		})
}
