// Package applying measures the memory and CPU of `tare apply` on a cluster of 50,000 pods, with a plan for each.
package applying

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/test/testenv"
)

const (
	scrapeEvery = 15 * time.Second
	patience    = 10 * time.Minute
)

// Measure starts the applier, gives it two plans, and then leaves it alone.
func Measure(ctx context.Context, r rig.Rig) error {
	ctrllog.SetLogger(logr.Discard())
	k, err := testenv.StartCluster(ctx, filepath.Join(r.Dir, "kubernetes"))
	if err != nil {
		return err
	}
	defer k.Stop()
	pods := r.Size(50_000, 2_000)
	fmt.Fprintf(r.Progress, "applying: making %d pods\n", pods)
	c, err := populate(ctx, k, pods)
	if err != nil {
		return err
	}
	fmt.Fprintln(r.Progress, "applying: starting the applier")
	return r.WithDatabase(ctx, func(db *rig.Database) error {
		address, err := testenv.LoopbackAddress()
		if err != nil {
			return err
		}
		applier, err := testenv.StartCommand(r.Tare, r.Dir, nil, "apply", "--kubeconfig", k.Kubeconfig, "--database-url", db.URL, "--listen", address,
			"--own-namespace", "default", "--leader-elect=false", "--evict", "--load-taint", "--qos", "--placement", "--extender-listen", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer applier.Close()
		return measure(ctx, r, applier, "http://"+address, &planner{cluster: c, client: k.Client, store: db.Store})
	})
}

func measure(ctx context.Context, r rig.Rig, p *testenv.Service, url string, plans *planner) error {
	if err := p.Await(ctx, time.Second, patience, testenv.Answers(http.DefaultClient, url+"/readyz")); err != nil {
		return err
	}
	// With the second plan, the applier holds two for a moment, as it does every minute.
	var after [2]time.Duration
	for round := range after {
		fmt.Fprintf(r.Progress, "applying: plan %d\n", round+1)
		err := plans.follow(ctx, p, round)
		if err == nil {
			after[round], err = rig.ServerCPU(ctx, url)
		}
		if err != nil {
			return err
		}
	}
	// The longest of the applier's periodic passes comes every 30 seconds.
	scrapes, last, began := r.Size(2, 1), after[1], time.Now()
	for range scrapes {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(scrapeEvery):
		}
		var err error
		if last, err = rig.ServerCPU(ctx, url); err != nil {
			return err
		}
	}
	idle := 1000 * (last - after[1]).Seconds() / time.Since(began).Seconds()
	peak, err := rig.PeakMiB(p.PID)
	perPlan, plan := (after[1] - after[0]).Seconds(), &plans.plan
	fmt.Fprintf(r.Out, "The applier, with %d pods of %.1f kB in %d workloads on %d nodes, all in apply mode:\n"+
		"  memory: %.0f MiB at the peak\n"+
		"  CPU: %.1f s to start and follow the first plan, %.1f s for the next, %.0f millicores when idle\n",
		len(plan.Pods), float64(plans.pod.Size())/1000, len(plan.Workloads)/len(plans.pod.Spec.Containers), len(plan.Nodes),
		peak, after[0].Seconds(), perPlan, idle)
	r.Figures["applier_peak_mib"], r.Figures["applier_plan_cpu_seconds"], r.Figures["applier_idle_millicores"] = peak, perPlan, idle
	return err
}
