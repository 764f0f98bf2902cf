package reading

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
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
	c.postgres, errs[1] = w.postgresCPU()
	own, err := readStat("/proc/self/stat")
	c.own, errs[2] = own.cpu, err
	return c, errors.Join(errs[:]...)
}

// postgresCPU counts the server and its children, both running and ended.
func (w *world) postgresCPU() (seconds float64, err error) {
	lock, err := os.ReadFile(filepath.Join(w.postgresDir(), "postgres", "postmaster.pid"))
	if err != nil {
		return 0, err
	}
	server, _, _ := strings.Cut(string(lock), "\n")
	paths, err := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		// A process that has ended since is in its parent's count.
		if s, err := readStat(path); err == nil && (s.parent == server || path == "/proc/"+server+"/stat") {
			seconds += s.cpu + s.endedChildren
		}
	}
	return seconds, err
}

type stat struct {
	parent             string
	cpu, endedChildren float64
}

func readStat(path string) (stat, error) {
	const ticksPerSecond = 100
	text, err := os.ReadFile(path)
	fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
	if len(fields) < 15 {
		return stat{}, errors.Join(err, fmt.Errorf("%s has no CPU times", path))
	}
	var ticks [4]float64
	for i := range ticks {
		if ticks[i], err = strconv.ParseFloat(fields[11+i], 64); err != nil {
			return stat{}, err
		}
	}
	return stat{fields[1], (ticks[0] + ticks[1]) / ticksPerSecond, (ticks[2] + ticks[3]) / ticksPerSecond}, nil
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
