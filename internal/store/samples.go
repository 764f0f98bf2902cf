package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
)

// writeSamples seals each hour that the batch completes, and keeps the rest as minutes.
func writeSamples(ctx context.Context, tx pgx.Tx, cluster int32, b *model.Batch, ids []int32) error {
	for _, cut := range b.Cuts() {
		if !cut.Completes {
			return writeMinutes(ctx, tx, cluster, cut, b.Series, ids)
		}
		hours := model.Hours{}
		if cut.Continues {
			if err := takeMinutes(ctx, tx, cluster, hours); err != nil {
				return err
			}
		}
		hours.Fill(cut, b.Series, ids)
		if err := sealHour(ctx, tx, cluster, cut.Start, hours); err != nil {
			return err
		}
	}
	return nil
}

func writeMinutes(ctx context.Context, tx pgx.Tx, cluster int32, cut model.Cut, series []model.Series, ids []int32) error {
	hour := model.Span{From: cut.Start}
	return copyRows(ctx, tx, "recent_minutes", "cluster_id series_id minute cpu memory pressure constrained",
		func(yield func([]any) bool) {
			more := true
			for i := 0; more && i < len(series); i++ {
				cut.Measured(&series[i], func(index int, s model.Sample) {
					more = more && yield([]any{cluster, ids[i], hour.Minute(index), int32(s.CPU), int64(s.Memory), s.Pressure, s.Constrained})
				})
			}
		})
}

// forEachMinute reads the cluster's unsealed hour.
func forEachMinute(ctx context.Context, tx pgx.Tx, cluster int32, use func(id int32, minute time.Time, s model.Sample)) error {
	return forEachRaw(ctx, tx, `SELECT series_id, minute, cpu, memory, pressure, constrained
		FROM tare_private.recent_minutes WHERE cluster_id = $1`, []any{cluster},
		func(r rawRow) bool {
			use(r.int32(0), r.time(1), model.Sample{
				CPU: model.Amount(r.int32(2)), Memory: model.Amount(r.int64(3)), Pressure: r.int32(4), Constrained: r.bool(5),
			})
			return true
		})
}

// takeMinutes moves the unsealed hour out of its table.
func takeMinutes(ctx context.Context, tx pgx.Tx, cluster int32, into model.Hours) error {
	err := forEachMinute(ctx, tx, cluster, func(id int32, minute time.Time, s model.Sample) {
		_, index := model.HourOf(minute)
		into.Set(id, index, s)
	})
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `DELETE FROM tare_private.recent_minutes WHERE cluster_id = $1`, cluster)
	return err
}

func sealHour(ctx context.Context, tx pgx.Tx, cluster int32, start time.Time, hours model.Hours) error {
	if len(hours) == 0 {
		return nil
	}
	// In the order of the key, the index's pages fill up instead of splitting.
	ids := slices.Sorted(maps.Keys(hours))
	err := copyRows(ctx, tx, "hourly_samples", "cluster_id series_id hour skipped constrained cpu memory pressure",
		rowsOf(ids, func(id *int32) []any {
			p := pack(hours[*id])
			return []any{cluster, *id, start, p.skipped, p.constrained, p.cpu, p.memory, p.pressure}
		}))
	if err != nil {
		return err
	}
	return copyRows(ctx, tx, "hourly_summaries",
		"cluster_id series_id hour constrained cpu_minutes cpu_max cpu_mean memory_minutes memory_max memory_mean",
		rowsOf(ids, func(id *int32) []any {
			s := hours[*id].Summary()
			values := []any{cluster, *id, start, s.Constrained}
			for _, r := range model.AllResources {
				values = append(values, int64(s.Minutes[r]), int64(s.Max[r]), int64(s.Mean[r]))
			}
			return values
		}))
}
