// Package recommending measures how a recommender run grows with the cluster, and how long the dashboards' queries take.
// Each size has a PostgreSQL of its own, filled to the state just before a run.
package recommending

import (
	"context"
	"fmt"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
)

// slowestShown is how many of the dashboards' queries are printed.
const slowestShown = 5

// Measure runs `tare recommend --once` on two clusters, one ten times the other, and the dashboards on the smaller.
func Measure(ctx context.Context, r rig.Rig) error {
	containers := r.Size(10_000, 300)
	var small result
	var queries []timing
	err := r.WithDatabase(ctx, func(db *rig.Database) (err error) {
		c := newCluster(db, containers)
		if small, err = c.measureRun(ctx); err != nil {
			return err
		}
		fmt.Fprintln(r.Progress, "Adding the history of all that the dashboards read")
		if err = c.addPast(ctx); err == nil {
			queries, err = c.timeDashboards(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(r.Out, "The slowest of %d dashboard queries, at %d containers:\n", len(queries), containers)
	for _, q := range queries[:slowestShown] {
		fmt.Fprintf(r.Out, "  %.2f s (CPU %.2f s)  %s\n", q.Wall.Seconds(), q.DatabaseCPU.Seconds(), q.name)
	}
	large, err := measureTenfold(ctx, r, "recommend", containers, small)
	r.Figures["plan_load_seconds"], r.Figures["plan_mib"] = large.planLoad.Seconds(), large.planMiB
	r.Figures["dashboard_slowest_seconds"] = queries[0].Wall.Seconds()
	return err
}

// MeasureLargest runs it on 300,000 containers, the most that Kubernetes supports, and on a tenth of that.
func MeasureLargest(ctx context.Context, r rig.Rig) error {
	containers := r.Size(30_000, 300)
	small, err := measureAlone(ctx, r, containers)
	if err == nil {
		_, err = measureTenfold(ctx, r, "largest", containers, small)
	}
	return err
}

// measureTenfold measures a run on ten times the containers of a small one, and gives the figures that begin with name.
func measureTenfold(ctx context.Context, r rig.Rig, name string, containers int, small result) (result, error) {
	large, err := measureAlone(ctx, r, 10*containers)
	r.Figures[name+"_growth"], r.Figures[name+"_cpu_growth"] = large.Wall.Seconds()/small.Wall.Seconds(), large.allCPU()/small.allCPU()
	r.Figures[name+"_seconds"], r.Figures[name+"_peak_mib"] = large.Wall.Seconds(), large.PeakMiB
	return large, err
}

// measureAlone measures a run in a database that serves nothing else.
func measureAlone(ctx context.Context, r rig.Rig, containers int) (run result, err error) {
	err = r.WithDatabase(ctx, func(db *rig.Database) (err error) {
		run, err = newCluster(db, containers).measureRun(ctx)
		return err
	})
	return run, err
}
