package store

import (
	"context"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/row"
)

// replace swaps the cluster's rows of a plan table for the run's.
func (p *publication) replace(ctx context.Context, table, columns string, rows iter.Seq[[]any]) error {
	if _, err := p.tx.Exec(ctx, `DELETE FROM tare_private.`+table+` WHERE cluster = $1`, p.cluster); err != nil {
		return err
	}
	return copyRows(ctx, p.tx, table, columns, rows)
}

// replaceWith is replace for a type of package row, whose JSON keys name the columns. lacks lists the keys that the table doesn't have.
func replaceWith[T, R any](ctx context.Context, p *publication, table string, items []T, flatten func(*T) R, lacks ...string) error {
	var columns []string
	var fields []int
	for field := range reflect.TypeFor[R]().Fields() {
		if key := field.Tag.Get("json"); !slices.Contains(lacks, key) {
			columns, fields = append(columns, key), append(fields, field.Index[0])
		}
	}
	return p.replace(ctx, table, strings.Join(columns, " "), rowsOf(items, func(item *T) []any {
		flat := reflect.ValueOf(flatten(item))
		return column(fields, func(i *int) any { return plain(flat.Field(*i)) })
	}))
}

func itself[R any](r *R) R { return *r }

// plain strips pointers and named types, which pgx would try to encode by their String methods. The only maps are labels.
func plain(v reflect.Value) any {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Int64:
		return v.Int()
	case reflect.String:
		return storableText(v.String())
	case reflect.Map:
		return labelsJSONB(v.Interface().(map[string]string))
	}
	return v.Interface()
}

// The tables of workloads and HPAs keep the API group within the kind.
func (p *publication) workloads(ctx context.Context) error {
	return replaceWith(ctx, p, "workload_plans", row.Listed(p.decisions), func(r *model.Recommendation) row.Workload {
		w := row.FromRecommendation(p.cluster, p.at, r, &p.decisions.Bill)
		w.Kind = r.Workload.Ref().GroupKind()
		return w
	}, "api_group")
}

func (p *publication) hpas(ctx context.Context) error {
	return replaceWith(ctx, p, "hpa_plans", p.decisions.HPAs, func(plan *model.HPAPlan) row.HPA {
		h := row.FromHPAPlan(p.cluster, p.at, plan)
		h.Kind = plan.Workload.Ref().GroupKind()
		return h
	}, "api_group")
}

func (p *publication) gpus(ctx context.Context) error {
	return replaceWith(ctx, p, "gpu_plans", row.FromGPUUse(p.cluster, p.at, &p.decisions.GPUs), itself)
}

func (p *publication) bill(ctx context.Context) error {
	b := row.FromBill(p.cluster, p.at, &p.decisions.Bill)
	if err := replaceWith(ctx, p, "pool_plans", b.Pools, itself); err != nil {
		return err
	}
	return replaceWith(ctx, p, "step_plans", b.Further, itself)
}

func (p *publication) pods(ctx context.Context) error {
	return p.replace(ctx, "pod_plans", `
		cluster namespace kind workload pod container node computed_at
		mode labels status reason eviction_ranking evict eviction_order
		cpu_declared_millicores cpu_current_millicores cpu_request_millicores cpu_limit_millicores
		cpu_used_millicores cpu_base_millicores cpu_peak_millicores
		memory_declared_bytes memory_current_bytes memory_request_bytes memory_limit_bytes
		memory_used_bytes memory_base_bytes memory_peak_bytes
		cpu_current_limit_millicores memory_current_limit_bytes`,
		func(yield func([]any) bool) {
			for i := range p.decisions.Pods {
				pod := &p.decisions.Pods[i]
				for j := range pod.Containers {
					if !yield(p.containerRow(pod, &pod.Containers[j])) {
						return
					}
				}
			}
		})
}

func (p *publication) containerRow(pod *model.PodPlan, c *model.ContainerPlan) []any {
	w, cpu, memory := pod.Workload, c.Usage[model.CPU], c.Usage[model.Memory]
	millicores := func(a model.Amount) *int64 { return (*int64)(row.Millicores(a)) }
	bytes := func(a model.Amount) *int64 { return (*int64)(row.Bytes(a)) }
	return []any{
		p.cluster, w.Namespace, w.Ref().GroupKind(), w.Name, pod.Pod, c.Name, row.NonZero(pod.Node), p.at,
		string(pod.Mode), p.labelsOf(w), string(c.Notes.Status()), freeText(c.Notes.Reason()),
		row.NonZero(string(pod.Ranking)), pod.Evict, row.NonZero(pod.EvictionOrder),
		size(c.Declared.Requests.CPU), size(c.Current.Requests.CPU), size(c.Target.Requests.CPU), size(c.Target.Limits.CPU),
		millicores(cpu.Used), millicores(cpu.Base), millicores(cpu.Peak),
		size(c.Declared.Requests.Memory), size(c.Current.Requests.Memory), size(c.Target.Requests.Memory), size(c.Target.Limits.Memory),
		bytes(memory.Used), bytes(memory.Base), bytes(memory.Peak),
		size(c.Current.Limits.CPU), size(c.Current.Limits.Memory),
	}
}

func (p *publication) nodes(ctx context.Context) error {
	return p.replace(ctx, "node_plans", `
		cluster node computed_at fits load_per_core
		cpu_allocatable_millicores cpu_requested_millicores cpu_planned_millicores cpu_needed_millicores cpu_pool_millicores
		memory_allocatable_bytes memory_requested_bytes memory_planned_bytes memory_needed_bytes memory_pool_bytes`,
		rowsOf(p.decisions.Nodes, func(n *model.NodePlan) []any {
			return []any{
				p.cluster, n.Node, p.at, n.Fits, n.Load,
				size(n.Allocatable.CPU), int64(n.Requested.CPU), int64(n.Planned.CPU), int64(n.Needed.CPU), int64(n.Pool.CPU),
				size(n.Allocatable.Memory), int64(n.Requested.Memory), int64(n.Planned.Memory), int64(n.Needed.Memory), int64(n.Pool.Memory),
			}
		}))
}

// size is a request or a limit: null if it is not set.
func size[T ~int64](v T) *int64 { return row.NonZero(int64(v)) }

// overload adds the run's rows to the view of that name. They go when the run's own row does.
func (p *publication) overload(ctx context.Context) error {
	return copyRows(ctx, p.tx, "promises", `run_id resource promised observed observed_hours multiplier evidence_hours needed_hours`,
		rowsOf(model.AllResources[:], func(r *model.Resource) []any {
			o := row.FromRisk(*r, p.decisions.Risks[*r])
			return []any{p.id, o.Resource, o.Promised, o.Observed, o.ObservedNodeHours, o.Multiplier, o.EvidenceNodeHours, o.NeededNodeHours}
		}))
}

func (p *publication) power(ctx context.Context) error {
	return p.replace(ctx, "power_plans", `
		cluster node profile policy reason computed_at preview sensitive_pods density
		cpu_model cpu_cores gpu_model gpus watts watts_per_minute cpu_utilisation`,
		rowsOf(p.decisions.Power, func(plan *model.PowerPlan) []any {
			var watts, trend *float64
			if plan.Draw != nil {
				watts, trend = &plan.Draw.Watts, &plan.Draw.Trend
			}
			h := plan.Hardware
			return []any{
				p.cluster, plan.Node, string(plan.Profile), plan.Policy, freeText(plan.Reason), p.at,
				!p.decisions.PowerEnabled, plan.SensitivePods, row.NonZero(plan.Density),
				freeText(h.CPU.Name()), row.NonZero(h.Cores), freeText(h.GPU.Name()), row.NonZero(h.GPU.Count), watts, trend, plan.Utilisation,
			}
		}))
}

func (p *publication) budgets(ctx context.Context) error {
	return p.replace(ctx, "power_budgets", "cluster budget computed_at preview watts nodes rated_watts capped_watts met reason",
		rowsOf(p.decisions.Budgets, func(b *model.BudgetStatus) []any {
			return []any{p.cluster, b.Name, p.at, !p.decisions.PowerEnabled, b.Watts, b.Nodes, b.RatedWatts, b.CappedWatts, b.Met, freeText(b.Reason)}
		}))
}
