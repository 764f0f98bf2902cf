// Package reading measures what it costs to read the history from Prometheus: `tare scan` against KRR's queries,
// steady operation against CruiseKube's, and how both grow with the history, the containers and short-lived pods.
package reading

import (
	"context"
	"fmt"
	"time"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/internal/config"
)

var backfill = config.Default().Collector.Backfill

// Measure gives scan_speedup, scan_html_speedup, explain_share, backfill_memory_growth and rescan_ratio.
func Measure(ctx context.Context, r rig.Rig) error {
	// Steady operation goes on from the backfill.
	return history{containers: r.Size(1000, 50), length: backfill}.with(ctx, r, (*world).scanSpeedup, (*world).memoryGrowth, (*world).rescanRatio)
}

// MeasureContainers gives the figures that begin with containers_. Its history is short, since loading it takes most of the time.
func MeasureContainers(ctx context.Context, r rig.Rig) error {
	few := history{containers: r.Size(1000, 50), length: time.Duration(r.Size(36, 25)) * time.Hour}
	many := few
	many.containers *= 10
	return growth(ctx, r, "containers", few, many)
}

// MeasureChurn gives the figures that begin with churn_.
func MeasureChurn(ctx context.Context, r rig.Rig) error {
	few := history{containers: 50, jobsPerDay: r.Size(1000, 100), length: time.Duration(r.Size(14, 2)) * day}
	many := few
	many.jobsPerDay *= 10
	return growth(ctx, r, "churn", few, many)
}

func growth(ctx context.Context, r rig.Rig, name string, few, many history) error {
	var scans, backfills []cost
	for _, h := range []history{few, many} {
		err := h.with(ctx, r, func(w *world, ctx context.Context) error {
			scan, err := w.scan(ctx)
			if err != nil {
				return err
			}
			stored, err := w.backfill(ctx, config.Default().Cluster, h.length)
			scans, backfills = append(scans, scan), append(backfills, stored)
			return err
		})
		if err != nil {
			return err
		}
	}
	for command, costs := range map[string][]cost{"scan": scans, "collect": backfills} {
		key := fmt.Sprint(name, "_", command)
		r.Figures[key+"_cpu_growth"] = costs[1].cpu().Seconds() / costs[0].cpu().Seconds()
		r.Figures[key+"_memory_growth"] = costs[1].PeakMiB / costs[0].PeakMiB
	}
	r.Figures[name+"_prometheus_memory_ratio"] = scans[1].prometheusMiB / backfills[1].prometheusMiB
	return nil
}
