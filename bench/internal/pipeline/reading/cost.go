package reading

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
)

// cost adds Prometheus' CPU, and the most by which its memory grew.
type cost struct {
	rig.Cost
	prometheus    time.Duration
	prometheusMiB float64
}

func (c cost) cpu() time.Duration { return c.prometheus + c.DatabaseCPU + c.CPU }

// measure runs work against a Prometheus that has just started. To the cost that work gives, it adds what Prometheus spent.
func (w *world) measure(ctx context.Context, work func(url string) (rig.Cost, error)) (c cost, err error) {
	runtime.GC()
	if err := w.restart(ctx); err != nil {
		return c, err
	}
	before, err := rig.ServerCPU(ctx, w.prom.URL)
	if err != nil {
		return c, err
	}
	c.prometheusMiB = rig.Growth(w.prom.PID(), func() { c.Cost, err = work(w.prom.URL) })
	if err != nil {
		return c, err
	}
	after, err := rig.ServerCPU(ctx, w.prom.URL)
	c.prometheus = after - before
	return c, err
}

func (c cost) String() string {
	return fmt.Sprintf("%.1f s (CPU: Prometheus %.1f s, PostgreSQL %.1f s, Tare %.1f s; memory: Prometheus +%.0f MiB, Tare %.0f MiB)",
		c.Wall.Seconds(), c.prometheus.Seconds(), c.DatabaseCPU.Seconds(), c.CPU.Seconds(), c.prometheusMiB, c.PeakMiB)
}
