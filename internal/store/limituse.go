package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
)

// writeLimitUse keeps the highest readings of each series and day, and rewrites a row only when one rises. ids is parallel to b.Series.
func writeLimitUse(ctx context.Context, tx pgx.Tx, cluster int32, b *model.Batch, ids []int32) error {
	if len(b.LimitUse) == 0 {
		return nil
	}
	idOf := idsByKey(b, ids)
	var series, shares []int32
	var days []time.Time
	var bytes []int64
	for _, use := range b.LimitUse {
		if id := idOf[use.SeriesKey]; id != 0 {
			series, days = append(series, id), append(days, use.Day())
			bytes, shares = append(bytes, int64(use.Unreclaimable)), append(shares, use.Throttled)
		}
	}
	_, err := tx.Exec(ctx, `
		INSERT INTO tare_private.limit_use AS u (cluster_id, day, series_id, unreclaimable, throttled)
		SELECT $1::integer, day, id, max(unreclaimable), max(throttled)
		FROM unnest($2::integer[], $3::timestamptz[], $4::bigint[], $5::integer[]) n (id, day, unreclaimable, throttled)
		GROUP BY day, id
		ON CONFLICT (cluster_id, day, series_id) DO UPDATE
		SET unreclaimable = greatest(u.unreclaimable, excluded.unreclaimable), throttled = greatest(u.throttled, excluded.throttled)
		WHERE excluded.unreclaimable > u.unreclaimable OR excluded.throttled > u.throttled`,
		cluster, series, days, bytes, shares)
	return err
}

// limitUse takes in the whole of the first and the last day.
func (r *reading) limitUse(ctx context.Context) error {
	return forEachRaw(ctx, r.tx, `SELECT series_id, max(unreclaimable), max(throttled) FROM tare_private.limit_use
		WHERE cluster_id = $1 AND day >= $2 AND day < $3 GROUP BY series_id ORDER BY series_id`,
		[]any{r.cluster, model.DayOf(r.from), r.Recent.To},
		func(raw rawRow) bool {
			if place, ok := r.places[raw.int32(0)]; ok {
				r.LimitUse = append(r.LimitUse, model.LimitUse{
					SeriesKey: r.Series[place].SeriesKey, Unreclaimable: model.Amount(raw.int64(1)), Throttled: raw.int32(2),
				})
			}
			return true
		})
}
