package store

import (
	"cmp"
	"context"

	"github.com/tare-k8s/tare/internal/model"
)

// series finds the id of each of the batch's series. It writes only new series and changed lineages.
// The shard's row is locked, so nobody adds or removes its series meanwhile.
func (w *batchWriter) series(ctx context.Context) error {
	all := w.batch.Series
	w.ids, w.idOf = make([]int32, len(all)), make(map[model.SeriesKey]int32, len(all))
	changed, err := w.findSeries(ctx)
	if err != nil {
		return err
	}
	err = execRows(ctx, w.tx, `
		UPDATE tare_private.series s SET kind = n.kind, workload = n.workload, controller = n.controller, slot = n.slot, node = coalesce(nullif(n.node, ''), s.node)
		FROM unnest($1::integer[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[]) n (id, node, kind, workload, controller, slot)
		WHERE s.id = n.id`, nil,
		rowsOf(changed, func(i *int) []any { return withLineage(all[*i].Lineage, w.ids[*i], all[*i].Node) }))
	if err != nil {
		return err
	}
	added := false
	err = copyRows(ctx, w.tx, "series", "cluster_id first_minute namespace pod container node kind workload controller slot",
		rowsOf(all, func(s *model.Series) []any {
			first := s.FirstMinute(w.batch.Span)
			if first.IsZero() || w.idOf[s.SeriesKey] != 0 {
				return nil
			}
			added = true
			return withLineage(s.Lineage, w.cluster, first, s.Namespace, s.Pod, s.Container, s.Node)
		}))
	if err == nil && added {
		_, err = w.findSeries(ctx)
	}
	return err
}

// findSeries fills in the ids of the stored series that have none yet, and lists those of them whose lineage or node has changed.
func (w *batchWriter) findSeries(ctx context.Context) (changed []int, err error) {
	var places []int
	var namespaces, pods, containers []string
	for i, id := range w.ids {
		if s := &w.batch.Series[i]; id == 0 {
			places, namespaces, pods, containers = append(places, i), append(namespaces, s.Namespace), append(pods, s.Pod), append(containers, s.Container)
		}
	}
	var i int
	var id int32
	var stored model.Lineage
	var kind, workload, node string
	// The lateral LIMIT forces index probes. Left to itself, a planner without
	// statistics on a new cluster compares every key with every series.
	err = forEach(ctx, w.tx, `
		SELECT k.place, s.id, s.kind, s.workload, s.controller, s.slot, s.node
		FROM unnest($2::integer[], $3::text[], $4::text[], $5::text[]) k (place, namespace, pod, container),
		LATERAL (SELECT * FROM tare_private.series
			WHERE (cluster_id, namespace, pod, container) = ($1, k.namespace, k.pod, k.container) LIMIT 1) s`,
		[]any{w.cluster, places, namespaces, pods, containers},
		[]any{&i, &id, &kind, &workload, &stored.Controller, &stored.Slot, &node},
		func() error {
			s := &w.batch.Series[i]
			w.ids[i], w.idOf[s.SeriesKey], stored.Workload = id, id, model.ParseRef(kind, workload)
			if s.Known() && (s.Lineage != stored || cmp.Or(s.Node, node) != node) {
				changed = append(changed, i)
			}
			return nil
		})
	return changed, err
}

// withLineage is a row of some values, followed by the columns kind, workload, controller and slot.
func withLineage(l model.Lineage, values ...any) []any {
	if !l.Known() {
		l = model.Lineage{}
	}
	return append(values, l.Workload.GroupKind(), l.Workload.Name, l.Controller, l.Slot)
}
