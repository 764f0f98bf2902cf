package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
)

// gpuHours merges as GPUHour.Add does. Every shard writes the free devices, so it needs the lock on the cluster's row.
func (w *batchWriter) gpuHours(ctx context.Context) error {
	return execRows(ctx, w.tx, addGPUHours, []any{w.cluster}, rowsOf(w.batch.GPUHours, func(h *model.GPUHour) []any {
		return withLineage(h.Lineage, h.Namespace, h.Pod, h.Start, h.Device, h.Node, h.Model, h.Profile, h.Sharers,
			h.Minutes, h.Busy, int64(h.PeakMemory), int64(h.Memory), h.Share, h.Utilisation, h.Watts)
	}))
}

const addGPUHours = `
	INSERT INTO tare_private.gpu_hours AS h (cluster_id, namespace, pod, hour, device, node, model, profile, sharers,
		minutes, busy, peak_memory, memory, share, utilisation, watts, kind, workload, controller, slot)
	SELECT $1::integer, * FROM unnest($2::text[], $3::text[], $4::timestamptz[], $5::text[], $6::text[], $7::text[], $8::text[], $9::integer[],
		$10::bigint[], $11::bigint[], $12::bigint[], $13::bigint[], $14::float8[], $15::float8[], $16::float8[], $17::text[], $18::text[], $19::text[], $20::text[])
	ON CONFLICT (cluster_id, hour, namespace, pod, device, sharers) DO UPDATE SET
		minutes = h.minutes | excluded.minutes, busy = h.busy | excluded.busy, node = greatest(h.node, excluded.node),
		peak_memory = greatest(h.peak_memory, excluded.peak_memory), memory = greatest(h.memory, excluded.memory),
		(utilisation, watts) = (
			SELECT (h.utilisation * had + excluded.utilisation * added) / (had + added),
				CASE WHEN h.watts > 0 AND excluded.watts > 0 THEN (h.watts * had + excluded.watts * added) / (had + added) ELSE h.watts + excluded.watts END
			FROM bit_count(h.minutes::bit(64)) had, bit_count(excluded.minutes::bit(64)) added),
		(kind, workload, controller, slot) = (
			SELECT excluded.kind, excluded.workload, excluded.controller, excluded.slot WHERE excluded.kind <> ''
			UNION ALL SELECT h.kind, h.workload, h.controller, h.slot WHERE excluded.kind = '')`

func (r *reading) gpuHours(ctx context.Context) error {
	return forEachGPUHour(ctx, r.tx, r.cluster, r.from, model.Span{From: r.Recent.To.Add(-model.GPUWindow), To: r.Recent.To},
		func(h model.GPUHour) { r.GPUHours = append(r.GPUHours, h) })
}

// forEachGPUHour yields, oldest first, the hours that touch a span and don't begin before from.
func forEachGPUHour(ctx context.Context, tx pgx.Tx, cluster int32, from time.Time, span model.Span, use func(model.GPUHour)) error {
	names := textPool{}
	return forEachRaw(ctx, tx, `
		SELECT hour, namespace, pod, device, sharers, kind, workload, controller, slot, node, model, profile,
			minutes, busy, peak_memory, memory, share, utilisation, watts
		FROM tare_private.gpu_hours WHERE cluster_id = $1 AND hour >= $2 AND hour >= $3 AND hour < $4 ORDER BY hour, namespace, pod, device, sharers`,
		[]any{cluster, from, span.From.Truncate(time.Hour), span.To},
		func(raw rawRow) {
			text := func(i int) string { return names.of(raw[i]) }
			use(model.GPUHour{
				GPUHourKey: model.GPUHourKey{Start: raw.time(0), Namespace: text(1), Pod: text(2), Device: text(3), Sharers: int(raw.int32(4))},
				Lineage:    model.Lineage{Workload: model.ParseRef(text(5), text(6)), Controller: text(7), Slot: text(8)},
				Node:       text(9), Model: text(10), Profile: text(11), Minutes: raw.uint64(12), Busy: raw.uint64(13),
				PeakMemory: model.Amount(raw.int64(14)), Memory: model.Amount(raw.int64(15)),
				Share: raw.float64(16), Utilisation: raw.float64(17), Watts: raw.float64(18),
			})
		})
}
