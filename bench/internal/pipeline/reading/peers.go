package reading

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	prom "github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
)

// peerQuery is an instant query, and the fewest series that show it did its work.
type peerQuery struct {
	expr  string
	least int
}

// krrQueries are KRR's four for each container of a workload, over the history that a scan reads.
// Its queries for the workload's pods are left out.
func krrQueries(fleet *sim.Fleet, history time.Duration) (queries []peerQuery) {
	// A pod that ran only at the very edge of the history may have no sample in it.
	const edge = 2 * time.Minute
	pods := map[*sim.Workload][]string{}
	for p := range fleet.Pods(now.Add(-history+edge), now.Add(-edge)) {
		pods[p.Workload] = append(pods[p.Workload], p.Name())
	}
	for i := range fleet.Workloads {
		w := &fleet.Workloads[i]
		match := fmt.Sprintf(`{namespace=%q,pod=~%q,container="app"}`, w.Namespace, strings.Join(pods[w], "|"))
		cpu, memory := "container_cpu_usage_seconds_total"+match, "container_memory_working_set_bytes"+match
		for _, q := range [][2]string{
			{"quantile_over_time(0.95, ", "rate(" + cpu + "[75s])"}, {"max_over_time(", memory},
			{"count_over_time(", cpu}, {"count_over_time(", memory},
		} {
			expr := fmt.Sprintf("%smax by (container,pod,job) (%s)[%s:75s])", q[0], q[1], prom.Duration(history))
			queries = append(queries, peerQuery{expr, len(pods[w])})
		}
	}
	return queries
}

// rescanQueries are the eight that cover 7 days, of CruiseKube's 18 for each namespace and round.
// The other ten are left out, and so is pressure.
func rescanQueries(fleet *sim.Fleet, namespaces []model.Namespace) (queries []peerQuery) {
	workloads := map[string]int{}
	for _, w := range fleet.Workloads {
		workloads[w.Namespace]++
	}
	for _, ns := range namespaces {
		match := fmt.Sprintf(`{namespace=%q,container!=""}`, ns.Name)
		highestReplica := func(usage string) string {
			return fmt.Sprintf("max by (created_by_kind,created_by_name,namespace,container) (%s * on (namespace,pod,node) group_left (created_by_kind,created_by_name) "+
				"max by (namespace,pod,node,created_by_kind,created_by_name) (kube_pod_info{namespace=%q}))", usage, ns.Name)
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
			queries = append(queries, peerQuery{expr, workloads[ns.Name]})
		}
	}
	return queries
}

// askAll measures the queries, sent ten at a time.
func (w *world) askAll(ctx context.Context, queries []peerQuery) (cost, error) {
	return w.measure(ctx, func(url string) (rig.Cost, error) {
		client, err := api.NewClient(api.Config{Address: url})
		if err != nil {
			return rig.Cost{}, err
		}
		return w.Time(func() error { return ask(ctx, v1.NewAPI(client), queries) })
	})
}

func ask(ctx context.Context, server v1.API, queries []peerQuery) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(10)
	for _, q := range queries {
		g.Go(func() error {
			value, _, _, err := server.Query(ctx, q.expr, now)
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
