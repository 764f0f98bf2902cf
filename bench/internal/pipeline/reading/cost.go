package reading

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/test/testenv"
)

// cost adds Prometheus' CPU.
type cost struct {
	rig.Cost
	prometheus time.Duration
}

// spend runs work that measures itself. It first collects the garbage of earlier work, and Prometheus' too.
func (w *world) spend(ctx context.Context, work func() (rig.Cost, error)) (c cost, err error) {
	runtime.GC()
	if _, err := testenv.Fetch(ctx, w.prom.URL+"/debug/pprof/heap?gc=1"); err != nil {
		return c, err
	}
	before, err := rig.ServerCPU(ctx, w.prom.URL)
	if err != nil {
		return c, err
	}
	if c.Cost, err = work(); err != nil {
		return c, err
	}
	after, err := rig.ServerCPU(ctx, w.prom.URL)
	c.prometheus = after - before
	return c, err
}

func (c cost) String() string {
	return fmt.Sprintf("%.1f s (CPU: Prometheus %.1f s, PostgreSQL %.1f s, Tare %.1f s)",
		c.Wall.Seconds(), c.prometheus.Seconds(), c.DatabaseCPU.Seconds(), c.CPU.Seconds())
}
