package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/format"
)

// samples seals each hour that the batch completes, and keeps the rest as minutes.
func (w *batchWriter) samples(ctx context.Context) error {
	// A namespace that came from another shard has an open hour of its own.
	open := map[time.Time]bool{}
	for name, h := range w.assignments {
		if start := h.through.Truncate(time.Hour); w.collects(name) && start.Before(h.through) {
			open[start] = true
		}
	}
	var cuts []model.Cut
	for _, start := range slices.SortedFunc(maps.Keys(open), time.Time.Compare) {
		if start.Before(w.batch.Span.From.Truncate(time.Hour)) {
			cuts = append(cuts, model.Cut{Start: start, Completes: true})
		}
	}
	for _, cut := range append(cuts, w.batch.Cuts()...) {
		if !cut.Completes {
			return w.addMinutes(ctx, cut)
		}
		hours := model.Hours{}
		if open[cut.Start] {
			delete(open, cut.Start)
			if err := w.takeMinutes(ctx, cut.Start, hours); err != nil {
				return err
			}
		}
		hours.Fill(cut, w.batch.Series, w.ids)
		if err := sealHour(ctx, w.tx, w.cluster, cut.Start, hours); err != nil {
			return err
		}
	}
	return nil
}

func (w *batchWriter) addMinutes(ctx context.Context, cut model.Cut) error {
	hour, series := model.Span{From: cut.Start}, w.batch.Series
	return copyRows(ctx, w.tx, "recent_minutes", "cluster_id shard_id series_id minute cpu memory pressure constrained",
		func(yield func([]any) bool) {
			more := true
			for i := 0; more && i < len(series); i++ {
				cut.Measured(&series[i], func(index int, s model.Sample) {
					more = more && yield([]any{w.cluster, w.id, w.ids[i], hour.Minute(index), int32(s.CPU), int64(s.Memory), s.CPUWait, s.Constrained})
				})
			}
		})
}

const minuteColumns = `series_id, minute, cpu, memory, pressure, constrained`

func asMinute(use func(id int32, minute time.Time, s model.Sample)) func(rawRow) {
	return func(r rawRow) {
		use(r.int32(0), r.time(1), model.Sample{
			CPU: model.Amount(r.int32(2)), Memory: model.Amount(r.int64(3)), CPUWait: r.int32(4), Constrained: r.bool(5),
		})
	}
}

// forEachMinute reads the cluster's unsealed minutes.
func forEachMinute(ctx context.Context, tx pgx.Tx, cluster int32, use func(id int32, minute time.Time, s model.Sample)) error {
	return forEachRaw(ctx, tx, `SELECT `+minuteColumns+` FROM tare_private.recent_minutes WHERE cluster_id = $1`, []any{cluster}, asMinute(use))
}

// takeMinutes moves the shard's unsealed minutes of one hour out of their table.
func (w *batchWriter) takeMinutes(ctx context.Context, start time.Time, into model.Hours) error {
	const from = ` FROM tare_private.recent_minutes WHERE cluster_id = $1 AND shard_id = $2 AND minute > $3 AND minute <= $4`
	args := []any{w.cluster, w.id, start, start.Add(time.Hour)}
	err := forEachRaw(ctx, w.tx, `SELECT `+minuteColumns+from, args, asMinute(func(id int32, minute time.Time, s model.Sample) {
		into.Set(id, model.Span{From: start, To: minute}.Minutes()-1, s)
	}))
	if err != nil {
		return err
	}
	// RETURNING would first spool all the rows to a temporary file.
	_, err = w.tx.Exec(ctx, `DELETE`+from, args...)
	return err
}

// forEachHour reads the cluster's sealed hours that begin in [from, to), of the given series or of all. An Hour is valid only during the call.
func forEachHour(ctx context.Context, tx pgx.Tx, cluster int32, from, to time.Time, ids []int32, use func(id int32, start time.Time, h *model.Hour)) error {
	query := `SELECT series_id, hour, samples FROM tare_private.hourly_samples WHERE cluster_id = $1 AND hour >= $2 AND hour < $3`
	args := []any{cluster, from, to}
	if ids != nil {
		query, args = query+` AND series_id IN (SELECT unnest($4::integer[]))`, append(args, ids)
	}
	var h model.Hour
	var damage error
	err := forEachRaw(ctx, tx, query, args, func(r rawRow) {
		if damage = cmp.Or(damage, format.UnpackHour(r[2], &h)); damage == nil {
			use(r.int32(0), r.time(1), &h)
		}
	})
	return cmp.Or(damage, err)
}

func sealHour(ctx context.Context, tx pgx.Tx, cluster int32, start time.Time, hours model.Hours) error {
	if len(hours) == 0 {
		return nil
	}
	// In the order of the key, the index's pages fill up instead of splitting.
	ids := slices.Sorted(maps.Keys(hours))
	var packed []byte
	err := copyRows(ctx, tx, "hourly_samples", "cluster_id series_id hour samples",
		rowsOf(ids, func(id *int32) []any {
			packed = format.PackHour(packed[:0], hours[*id])
			return []any{cluster, *id, start, packed}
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
