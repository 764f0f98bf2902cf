// Package applying measures the memory and CPU of `tare apply` on a cluster of 50,000 pods, with a plan for each.
package applying

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/test/testenv"
)

const (
	clusterName = "bench"
	scrapeEvery = 15 * time.Second
	cpuSeconds  = "process_cpu_seconds_total"
)

// Measure starts the applier, gives it two plans, and then leaves it alone.
func Measure(ctx context.Context, r rig.Rig) (rig.Figures, error) {
	ctrllog.SetLogger(logr.Discard())
	k, err := testenv.StartCluster(ctx, filepath.Join(r.Dir, "kubernetes"))
	if err != nil {
		return nil, err
	}
	defer k.Stop()
	postgres, err := testenv.StartPostgres(ctx, filepath.Join(r.Dir, "postgres"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = postgres.Stop() }()
	s, err := store.Open(ctx, postgres.URL(), clusterName, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	defer s.Close()

	pods := r.Size(50_000, 2_000)
	fmt.Fprintf(r.Progress, "applying: making %d pods\n", pods)
	c, err := populate(ctx, k, pods)
	if err == nil {
		err = errors.Join(s.Migrate(ctx), k.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "volcano-system"}}))
	}
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(r.Progress, "applying: starting the applier")
	p, err := start(ctx, r, k.Kubeconfig, postgres.URL())
	if err != nil {
		return nil, err
	}
	defer func() { _ = p.Stop(10 * time.Second) }()
	return measure(ctx, r, p, &planner{cluster: c, client: k.Client, store: s})
}

func measure(ctx context.Context, r rig.Rig, p *process, plans *planner) (rig.Figures, error) {
	if err := p.await(ctx, "readiness", func() error {
		_, err := fetch(ctx, p.url+"/readyz")
		return err
	}); err != nil {
		return nil, err
	}
	// With the second plan, the applier holds two for a moment, as it does every minute.
	var after [2]metrics
	for round := range after {
		fmt.Fprintf(r.Progress, "applying: plan %d\n", round+1)
		err := plans.follow(ctx, p, round)
		if err == nil {
			after[round], err = p.scrape(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	// The longest of the applier's periodic passes comes every 30 seconds.
	scrapes, last, began := r.Size(2, 1), after[1], time.Now()
	for range scrapes {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(scrapeEvery):
		}
		var err error
		if last, err = p.scrape(ctx); err != nil {
			return nil, err
		}
	}
	idle := 1000 * (last[cpuSeconds] - after[1][cpuSeconds]) / time.Since(began).Seconds()
	peak, err := rig.PeakMiB(p.pid)
	perPlan, plan := after[1][cpuSeconds]-after[0][cpuSeconds], &plans.plan
	fmt.Fprintf(r.Out, "The applier, with %d pods of %.1f kB in %d workloads on %d nodes, all in apply mode:\n"+
		"  memory: %.0f MiB at the peak, %.0f MiB at the end\n"+
		"  CPU: %.1f s to start and follow the first plan, %.1f s for the next, %.0f millicores when idle\n",
		len(plan.Pods), float64(plans.pod.Size())/1000, len(plan.Workloads)/len(plans.pod.Spec.Containers), len(plan.Nodes),
		peak, last["process_resident_memory_bytes"]/(1<<20), after[0][cpuSeconds], perPlan, idle)
	return rig.Figures{"applier_peak_mib": peak, "applier_plan_cpu_seconds": perPlan, "applier_idle_millicores": idle}, err
}
