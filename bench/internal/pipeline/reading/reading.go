// Package reading measures what it costs to read the history from Prometheus:
// `tare scan` against KRR's queries, steady operation against CruiseKube's, and the memory of a backfill.
package reading

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

const (
	day            = 24 * time.Hour
	scrapeInterval = 30 * time.Second
)

// Prometheus holds a little more than the history that a scan reads, and then the hour of steady operation.
var (
	history = config.Default().Collector.Backfill
	now     = time.Date(2025, 6, 11, 14, 20, 0, 0, time.UTC)
	first   = now.Add(-history - 2*time.Hour).Truncate(time.Hour)
	last    = now.Add(time.Hour)
)

// world is the servers, and the fleet whose history Prometheus holds.
type world struct {
	*rig.Database
	fleet *sim.Fleet
	prom  *testenv.Prom
	// scanned is what `tare scan` printed.
	scanned []sizes
}

// Measure gives scan_speedup, backfill_memory_growth and rescan_ratio.
func Measure(ctx context.Context, r rig.Rig) error {
	prom, err := testenv.StartPrometheus(ctx, filepath.Join(r.Dir, "prometheus"), "--query.timeout=10m")
	if err != nil {
		return err
	}
	defer prom.Stop()
	namespaces := r.Size(20, 1)
	fleet := sim.Shape{
		Containers: 50 * namespaces, Nodes: 2 * namespaces, Namespaces: namespaces, Replicas: []int{1, 2, 3, 4, 5},
		OOMKills: 0.12, PSI: 1, From: first, To: last, PodLife: 14 * day,
	}.Fleet()
	fmt.Fprintf(r.Progress, "Loading %.0f days of %d containers into Prometheus\n", history.Hours()/24, fleet.Containers())
	if err := fleet.WriteSeries(ctx, prom, scrapeInterval, last); err != nil {
		return err
	}
	fmt.Fprintf(r.Out, "Reading %d containers of %d Deployments, scraped every %s\n", fleet.Containers(), len(fleet.Workloads), scrapeInterval)
	return r.WithDatabase(ctx, func(db *rig.Database) error {
		w := &world{Database: db, fleet: fleet, prom: prom}
		// Steady operation goes on from the backfill.
		for _, step := range []func(context.Context) error{w.scanSpeedup, w.memoryGrowth, w.rescanRatio} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}
