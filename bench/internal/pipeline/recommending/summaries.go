package recommending

import (
	"context"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
)

// loadSummaries copies those of the hours in [from, to) straight into their table, an hour
// after the other as a collector would. Through the store, they would take sixty times the data.
func (c *cluster) loadSummaries(ctx context.Context, from, to time.Time) error {
	ids := map[model.SeriesKey]int32{}
	var key model.SeriesKey
	var cluster, id int32
	rows, _ := c.Conn.Query(ctx, `SELECT cluster_id, id, namespace, pod, container FROM tare_private.series`)
	if _, err := pgx.ForEachRow(rows, []any{&cluster, &id, &key.Namespace, &key.Pod, &key.Container}, func() error {
		ids[key] = id
		return nil
	}); err != nil {
		return err
	}
	columns := []string{"cluster_id", "series_id", "hour", "constrained", "cpu_minutes", "cpu_max", "cpu_mean", "memory_minutes", "memory_max", "memory_mean"}
	next, stop := iter.Pull(func(yield func([]any) bool) {
		for hour := from; hour.Before(to); hour = hour.Add(time.Hour) {
			for i, s := range sim.Summaries(c.pods, hour) {
				values := append(make([]any, 0, len(columns)), cluster, ids[c.series[i].SeriesKey], hour, s.Constrained)
				for _, r := range model.AllResources {
					values = append(values, int64(s.Minutes[r]), int64(s.Max[r]), int64(s.Mean[r]))
				}
				if !yield(values) {
					return
				}
			}
		}
	})
	defer stop()
	return c.withoutIndexes(ctx, "hourly_summaries", func() error {
		_, err := c.Conn.CopyFrom(ctx, pgx.Identifier{"tare_private", "hourly_summaries"}, columns, pgx.CopyFromFunc(func() ([]any, error) {
			values, _ := next()
			return values, nil
		}))
		return err
	})
}

// withoutIndexes builds a table's indexes after a load, which is several times faster than keeping them up.
func (c *cluster) withoutIndexes(ctx context.Context, table string, load func() error) error {
	var drop, build string
	if err := c.Conn.QueryRow(ctx, `
		SELECT string_agg(coalesce(altered || ' DROP CONSTRAINT ' || conname, 'DROP INDEX ' || indexrelid::regclass), ';'),
			string_agg(coalesce(altered || ' ADD CONSTRAINT ' || conname || ' ' || pg_get_constraintdef(k.oid), pg_get_indexdef(indexrelid)), ';')
		FROM pg_index LEFT JOIN pg_constraint k ON conindid = indexrelid, concat('ALTER TABLE ', indrelid::regclass) altered
		WHERE indrelid = $1::text::regclass`, "tare_private."+table).Scan(&drop, &build); err != nil {
		return err
	}
	return inTurn(c.exec(ctx, drop), load, c.exec(ctx, `SET maintenance_work_mem = '1GB';`+build))
}
