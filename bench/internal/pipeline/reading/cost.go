package reading

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
)

// cost is in seconds: of the clock, and of CPU in each server and in this process.
type cost struct{ wall, prometheus, postgres, own float64 }

func (c cost) cpu() float64 { return c.prometheus + c.postgres + c.own }

// spend measures some work. It collects the garbage of earlier work first, and Prometheus' too.
func (w *world) spend(ctx context.Context, work func() error) (cost, error) {
	runtime.GC()
	if _, err := w.get(ctx, "/debug/pprof/heap?gc=1"); err != nil {
		return cost{}, err
	}
	before, err := w.spent(ctx)
	if err != nil {
		return cost{}, err
	}
	began := time.Now()
	if err := work(); err != nil {
		return cost{}, err
	}
	wall := time.Since(began).Seconds()
	after, err := w.spent(ctx)
	return cost{wall, after.prometheus - before.prometheus, after.postgres - before.postgres, after.own - before.own}, err
}

func (w *world) spent(ctx context.Context) (c cost, err error) {
	metrics, err := w.get(ctx, "/metrics")
	if err != nil {
		return c, err
	}
	var errs [3]error
	c.prometheus, errs[0] = numberAfter(metrics, "\nprocess_cpu_seconds_total")
	var postgres, own time.Duration
	postgres, errs[1] = rig.DatabaseCPU(w.conn)
	own, errs[2] = rig.OwnCPU()
	c.postgres, c.own = postgres.Seconds(), own.Seconds()
	return c, errors.Join(errs[:]...)
}

func numberAfter(text, name string) (v float64, err error) {
	_, rest, _ := strings.Cut(text, name)
	if _, err := fmt.Sscan(rest, &v); err != nil {
		return 0, fmt.Errorf("reading %s: %w", strings.TrimSpace(name), err)
	}
	return v, nil
}

func (w *world) get(ctx context.Context, path string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, w.prom.URL+path, nil)
	if err != nil {
		return "", err
	}
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return string(body), err
}
