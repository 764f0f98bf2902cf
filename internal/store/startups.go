package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
)

// writeStartups keeps the highest reading of each series and hour, so that a crash
// loop adds no more rows than a steady container does. ids is parallel to b.Series.
func writeStartups(ctx context.Context, tx pgx.Tx, cluster int32, b *model.Batch, ids []int32) error {
	if len(b.Startups) == 0 {
		return nil
	}
	idOf := idsByKey(b, ids)
	var series []int32
	var times []time.Time
	var rates []int64
	for _, s := range b.Startups {
		if id := idOf[s.SeriesKey]; id != 0 {
			series, times, rates = append(series, id), append(times, s.At), append(rates, int64(s.CPU))
		}
	}
	_, err := tx.Exec(ctx, `
		INSERT INTO tare_private.startups AS s (cluster_id, hour, series_id, at, cpu)
		SELECT DISTINCT ON (hour, id) $1::integer, date_trunc('hour', at, 'UTC') AS hour, id, at, cpu
		FROM unnest($2::integer[], $3::timestamptz[], $4::bigint[]) n (id, at, cpu)
		ORDER BY hour, id, cpu DESC, at
		ON CONFLICT (cluster_id, hour, series_id) DO UPDATE SET at = excluded.at, cpu = excluded.cpu WHERE excluded.cpu > s.cpu`,
		cluster, series, times, rates)
	return err
}

func (r *reading) startups(ctx context.Context) error {
	return forEachRaw(ctx, r.tx, `SELECT series_id, at, cpu FROM tare_private.startups
		WHERE cluster_id = $1 AND hour >= $2 AND at BETWEEN $3 AND $4 ORDER BY hour, series_id`,
		[]any{r.cluster, r.from.Truncate(time.Hour), r.from, r.Recent.To},
		func(raw rawRow) bool {
			if place, ok := r.places[raw.int32(0)]; ok {
				r.Startups = append(r.Startups, model.Startup{SeriesKey: r.Series[place].SeriesKey, At: raw.time(1), CPU: model.Amount(raw.int64(2))})
			}
			return true
		})
}
