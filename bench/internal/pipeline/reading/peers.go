package reading

import (
	"context"
	"fmt"
	"strings"

	prom "github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"
)

// peerQuery is an instant query, and the fewest series that show it did its work.
type peerQuery struct {
	expr  string
	least int
}

// krrQueries are KRR's four for each container of a workload, over a week instead of its default two.
// Its queries for the workload's pods are left out.
func krrQueries(namespaces []namespace) (queries []peerQuery) {
	for _, ns := range namespaces {
		for _, d := range ns.deployments {
			names, seen := make([]string, len(d.pods)), 0
			for i, p := range d.pods {
				names[i] = p.name
				if p.from.Before(now.Add(-stateInterval)) && p.to.After(now.Add(-week+stateInterval)) {
					seen++
				}
			}
			match := fmt.Sprintf(`{namespace=%q,pod=~%q,container="app"}`, ns.name, strings.Join(names, "|"))
			cpu, memory := "container_cpu_usage_seconds_total"+match, "container_memory_working_set_bytes"+match
			for _, q := range [][2]string{
				{"quantile_over_time(0.95, ", "rate(" + cpu + "[75s])"}, {"max_over_time(", memory},
				{"count_over_time(", cpu}, {"count_over_time(", memory},
			} {
				queries = append(queries, peerQuery{q[0] + "max by (container,pod,job) (" + q[1] + ")[7d:75s])", seen})
			}
		}
	}
	return queries
}

// rescanQueries are the eight that cover 7 days, of CruiseKube's 18 for each namespace and round.
// The other ten are left out, and so is pressure.
func rescanQueries(namespaces []namespace) (queries []peerQuery) {
	for _, ns := range namespaces {
		match := fmt.Sprintf(`{namespace=%q,container!=""}`, ns.name)
		highestReplica := func(usage string) string {
			return fmt.Sprintf("max by (created_by_kind,created_by_name,namespace,container) (%s * on (namespace,pod,node) group_left (created_by_kind,created_by_name) "+
				"max by (namespace,pod,node,created_by_kind,created_by_name) (kube_pod_info{namespace=%q}))", usage, ns.name)
		}
		cpu := highestReplica("max by (namespace,pod,container,node) (rate(container_cpu_usage_seconds_total" + match + "[1m]))")
		memory := highestReplica("container_memory_working_set_bytes" + match)
		exprs := []string{
			"max_over_time(" + memory + "[7d:1m])",
			"max_over_time(" + cpu + "[1h:1m])[7d:1h]",
			"max_over_time(" + memory + "[1h:1m])[7d:1h]",
		}
		for _, quantile := range []float64{0.5, 0.75, 0.9, 0.99, 1} {
			exprs = append(exprs, fmt.Sprintf("quantile_over_time(%g, %s[7d:1m])", quantile, cpu))
		}
		for _, expr := range exprs {
			queries = append(queries, peerQuery{expr, len(ns.deployments)})
		}
	}
	return queries
}

// askAll sends ten queries at a time.
func (w *world) askAll(ctx context.Context, queries []peerQuery) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(10)
	for _, q := range queries {
		g.Go(func() error {
			value, _, _, err := w.api.Query(ctx, q.expr, now)
			if err != nil {
				return fmt.Errorf("%s: %w", q.expr, err)
			}
			vector, _ := value.(prom.Vector)
			matrix, _ := value.(prom.Matrix)
			if n := len(vector) + len(matrix); n < q.least {
				return fmt.Errorf("%s gave %d series, and not %d", q.expr, n, q.least)
			}
			return nil
		})
	}
	return g.Wait()
}
