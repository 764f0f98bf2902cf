package store

import (
	"context"

	"github.com/tare-k8s/tare/internal/model"
)

// hpaHours keeps the highest readings of each HPA and hour, and rewrites a row only when one rises.
func (w *batchWriter) hpaHours(ctx context.Context) error {
	return execRows(ctx, w.tx, `
		INSERT INTO tare_private.hpa_hours AS h (cluster_id, hour, namespace, hpa, replicas, min_replicas)
		SELECT $1::integer, hour, namespace, hpa, max(replicas), max(min_replicas)
		FROM unnest($2::timestamptz[], $3::text[], $4::text[], $5::integer[], $6::integer[]) n (hour, namespace, hpa, replicas, min_replicas)
		GROUP BY hour, namespace, hpa
		ON CONFLICT (cluster_id, hour, namespace, hpa) DO UPDATE
		SET replicas = greatest(h.replicas, excluded.replicas), min_replicas = greatest(h.min_replicas, excluded.min_replicas)
		WHERE excluded.replicas > h.replicas OR excluded.min_replicas > h.min_replicas`, []any{w.cluster},
		rowsOf(w.batch.HPAHours, func(h *model.HPAHour) []any { return []any{h.Start, h.Namespace, h.Name, h.Replicas, h.Min} }))
}

func (r *reading) hpaHours(ctx context.Context) error {
	names := textPool{}
	return forEachRaw(ctx, r.tx, `SELECT namespace, hpa, hour, replicas, min_replicas FROM tare_private.hpa_hours
		WHERE cluster_id = $1 AND hour >= $2 AND hour < $3 ORDER BY hour, namespace, hpa`,
		[]any{r.cluster, r.from, r.Recent.To},
		func(raw rawRow) {
			r.HPAHours = append(r.HPAHours, model.HPAHour{
				Namespace: names.of(raw[0]), Name: names.of(raw[1]), Start: raw.time(2), Replicas: int(raw.int32(3)), Min: int(raw.int32(4)),
			})
		})
}
