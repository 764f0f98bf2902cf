package store

import (
	"context"
	"maps"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/savings"
)

// savings adds the time since the last run to the days of workloads, in core-hours and GiB-hours.
func (p *publication) savings(ctx context.Context) error {
	totals := savings.ByWorkload(p.decisions, p.rolledUp)
	rows := rowsOf(slices.Collect(maps.Keys(totals)), func(w *model.Workload) []any {
		t := totals[*w]
		return slices.Concat([]any{w.Namespace, w.Ref().GroupKind(), w.Name, string(t.Mode), labelsJSONB(t.Labels), t.Replicas},
			inUnits(t.Resources[model.CPU], model.Core.Amount()), inUnits(t.Resources[model.Memory], model.GiB.Amount()))
	})
	for _, share := range savings.Days(p.accounted, p.at, savings.LongestCounted) {
		if err := execRows(ctx, p.tx, addSavings, []any{p.cluster, share.Day, share.Hours}, rows); err != nil {
			return err
		}
	}
	return nil
}

// inUnits gives one resource's columns of addSavings.
func inUnits(t savings.Amounts, unit model.Amount) []any {
	scale := func(a model.Amount) float64 { return float64(a) / float64(unit) }
	var used any
	if t.Measured {
		used = scale(t.Used)
	}
	return []any{scale(t.Baseline), scale(t.Declared), scale(t.Current), scale(t.Recommended), used, scale(t.Excluded)}
}

// addSavings keeps only the labels that all of a day's one-offs share, or one team would get the others' Jobs.
const addSavings = `
	INSERT INTO tare_private.savings AS s (cluster, day, namespace, kind, workload, mode, labels, replica_hours,
		cpu_declared_core_hours, cpu_current_core_hours, cpu_recommended_core_hours, cpu_used_core_hours, cpu_held_core_hours,
		memory_declared_gib_hours, memory_current_gib_hours, memory_recommended_gib_hours, memory_used_gib_hours, memory_held_gib_hours,
		cpu_baseline_core_hours, memory_baseline_gib_hours)
	SELECT $1, $2, namespace, kind, workload, mode, labels::jsonb, replicas * $3::float8,
		cpu_declared * $3, cpu_current * $3, cpu_recommended * $3, cpu_used * $3, cpu_held * $3,
		memory_declared * $3, memory_current * $3, memory_recommended * $3, memory_used * $3, memory_held * $3,
		cpu_baseline * $3, memory_baseline * $3
	FROM unnest($4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::integer[],
		$10::float8[], $11::float8[], $12::float8[], $13::float8[], $14::float8[], $15::float8[],
		$16::float8[], $17::float8[], $18::float8[], $19::float8[], $20::float8[], $21::float8[])
		t (namespace, kind, workload, mode, labels, replicas,
		cpu_baseline, cpu_declared, cpu_current, cpu_recommended, cpu_used, cpu_held,
		memory_baseline, memory_declared, memory_current, memory_recommended, memory_used, memory_held)
	ON CONFLICT (cluster, day, namespace, kind, workload) DO UPDATE SET
		mode = excluded.mode,
		labels = CASE WHEN s.workload = '` + model.OneOffs + `'
			THEN (SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(s.labels) WHERE excluded.labels -> key = value)
			ELSE excluded.labels END,
		cpu_baseline_core_hours = coalesce(s.cpu_baseline_core_hours, s.cpu_declared_core_hours) + excluded.cpu_baseline_core_hours,
		memory_baseline_gib_hours = coalesce(s.memory_baseline_gib_hours, s.memory_declared_gib_hours) + excluded.memory_baseline_gib_hours,
		replica_hours = s.replica_hours + excluded.replica_hours,
		cpu_declared_core_hours = s.cpu_declared_core_hours + excluded.cpu_declared_core_hours,
		cpu_current_core_hours = s.cpu_current_core_hours + excluded.cpu_current_core_hours,
		cpu_recommended_core_hours = s.cpu_recommended_core_hours + excluded.cpu_recommended_core_hours,
		cpu_used_core_hours = coalesce(s.cpu_used_core_hours + excluded.cpu_used_core_hours,
			s.cpu_used_core_hours, excluded.cpu_used_core_hours),
		cpu_held_core_hours = s.cpu_held_core_hours + excluded.cpu_held_core_hours,
		memory_declared_gib_hours = s.memory_declared_gib_hours + excluded.memory_declared_gib_hours,
		memory_current_gib_hours = s.memory_current_gib_hours + excluded.memory_current_gib_hours,
		memory_recommended_gib_hours = s.memory_recommended_gib_hours + excluded.memory_recommended_gib_hours,
		memory_used_gib_hours = coalesce(s.memory_used_gib_hours + excluded.memory_used_gib_hours,
			s.memory_used_gib_hours, excluded.memory_used_gib_hours),
		memory_held_gib_hours = s.memory_held_gib_hours + excluded.memory_held_gib_hours`
