package recommending

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
)

// result is what one run cost, and what loading its plan does.
type result struct {
	rig.Cost
	databaseCPU time.Duration
	peakMiB     float64
	planLoad    time.Duration
	planMiB     float64
}

func (c *cluster) measureRun(ctx context.Context) (r result, err error) {
	fmt.Fprintf(c.rig.Progress, "Storing a week of %d containers\n", c.running)
	if err := c.settle(ctx); err != nil {
		return r, err
	}
	if r, err = c.recommend(ctx, now); err != nil {
		return r, err
	}
	if err := inTurn(func() error { return c.check(ctx) }, func() error { return c.loadPlan(ctx, &r) }); err != nil {
		return r, err
	}
	fmt.Fprintf(c.rig.Out, "A run for %d containers (%d with those replaced) in %d pods of %d workloads, on %d nodes:\n"+
		"  %.1f s; CPU %.1f s in Tare and %.1f s in PostgreSQL; peak memory %.0f MiB\n  its plan loads in %.1f s, and takes %.0f MiB\n",
		c.running, len(c.tenants), len(c.Pods), len(c.Owners), len(c.Nodes),
		r.Wall.Seconds(), r.CPU.Seconds(), r.databaseCPU.Seconds(), r.peakMiB, r.planLoad.Seconds(), r.planMiB)
	return r, nil
}

func (c *cluster) recommend(ctx context.Context, at time.Time) (r result, err error) {
	// A child's peak starts from its parent's, so that is brought down to what is in use.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return r, err
	}
	cmd := c.rig.Command(ctx, "recommend", "--once", "--database-url", c.server.URL(), "--cluster", clusterName, "--labels", "team", "--at", at.Format(time.RFC3339))
	r.databaseCPU, err = c.databaseCPUOf(func() error {
		began := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("tare recommend: %w\n%s", err, out)
		}
		r.Cost = rig.Cost{Wall: time.Since(began), CPU: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
		r.peakMiB = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
		return nil
	})
	return r, err
}

// check fails unless the latest run sized every container from a week of history, in calibrated pools.
func (c *cluster) check(ctx context.Context) error {
	var sized, replicas, nodes, calibrated int
	if err := c.conn.QueryRow(ctx, `SELECT
		(SELECT count(*) FROM tare.pod_recommendations WHERE computed_at = $1 AND status IN ('ok', 'hpa', 'node_full') AND cpu_peak_millicores > 0),
		(SELECT coalesce(sum(replicas), 0) FROM tare.workload_recommendations WHERE computed_at = $1 AND status IN ('ok', 'hpa') AND history_hours >= 168),
		(SELECT count(*) FROM tare.node_recommendations WHERE computed_at = $1 AND cpu_pool_millicores > 0),
		(SELECT count(*) FROM tare.overload WHERE computed_at = $1 AND calibrated)`, now).Scan(&sized, &replicas, &nodes, &calibrated); err != nil {
		return err
	}
	if sized != c.running || replicas != c.running || nodes != len(c.Nodes) || calibrated != 2 {
		return fmt.Errorf("of %d containers, the run planned %d and had a week for %d; %d of %d nodes got a pool; %d of 2 resources were calibrated",
			c.running, sized, replicas, nodes, len(c.Nodes), calibrated)
	}
	return nil
}

// loadPlan reads the run as the applier does, in this process.
func (c *cluster) loadPlan(ctx context.Context, r *result) error {
	heap := func() float64 {
		var stats runtime.MemStats
		// What pools hold goes only in a second collection.
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	before, began := heap(), time.Now()
	d, _, err := c.store.Decisions(ctx)
	r.planLoad, r.planMiB = time.Since(began), heap()-before
	if err == nil && len(d.Pods) != len(c.Pods) {
		return fmt.Errorf("the plan has %d of %d pods", len(d.Pods), len(c.Pods))
	}
	runtime.KeepAlive(&d)
	return err
}
