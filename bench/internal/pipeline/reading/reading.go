// Package reading measures what it costs to read a week of usage from Prometheus:
// `tare scan` against KRR's queries, steady operation against CruiseKube's, and the memory of a backfill.
package reading

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/test/testenv"
)

// world is the servers, loaded with the cluster's history.
type world struct {
	rig.Rig
	cluster
	prom        *testenv.Prom
	api         v1.API
	databaseURL string
	conn        *pgx.Conn
	// scanned is what `tare scan` printed.
	scanned []sizes
}

// Measure gives scan_speedup, backfill_memory_growth and rescan_ratio.
func Measure(ctx context.Context, r rig.Rig) (_ rig.Figures, err error) {
	w := &world{Rig: r, cluster: newCluster(r.Size(20, 1))}
	if w.prom, err = testenv.StartPrometheus(ctx, filepath.Join(r.Dir, "prometheus"), "--query.timeout=10m"); err != nil {
		return nil, err
	}
	defer w.prom.Stop()
	client, err := api.NewClient(api.Config{Address: w.prom.URL})
	if err != nil {
		return nil, err
	}
	w.api = v1.NewAPI(client)
	postgres, err := testenv.StartPostgres(ctx, filepath.Join(r.Dir, "postgres"))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, postgres.Stop()) }()
	w.databaseURL = postgres.URL()
	if w.conn, err = pgx.Connect(ctx, w.databaseURL); err != nil {
		return nil, err
	}
	defer w.conn.Close(ctx)

	fmt.Fprintf(r.Progress, "Loading a week of %d containers into Prometheus\n", w.containers())
	if err := w.load(ctx, w.prom); err != nil {
		return nil, err
	}
	fmt.Fprintf(r.Out, "Reading %d containers of %d Deployments, scraped every %s\n", w.containers(), w.deployments(), scrapeInterval)
	all := rig.Figures{}
	// Steady operation goes on from the backfill.
	for _, step := range []func(context.Context) (rig.Figures, error){w.scanSpeedup, w.memoryGrowth, w.rescanRatio} {
		figures, err := step(ctx)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, figures)
	}
	return all, nil
}

func (w *world) tareFlags() []string {
	return []string{"--prometheus-url", w.prom.URL, "--at", now.Format(time.RFC3339)}
}
