package reading

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/tare-k8s/tare/bench/internal/pipeline/rig"
	"github.com/tare-k8s/tare/collector"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/recommender"
)

const (
	roundsPerHour = 4
	minutesPerRun = 5
	// rescanned is how many namespaces a round is measured for. Each has queries of its own, and as many containers as any other.
	rescanned = 4
)

func (w *world) rescanRatio(ctx context.Context) error {
	fmt.Fprintln(w.Progress, "Running an hour as Tare, and part of a round as CruiseKube")
	tare, err := w.steadyHour(ctx)
	if err != nil {
		return err
	}
	all := w.fleet.Namespaces
	sample := all[:min(rescanned, len(all))]
	round, err := w.askAll(ctx, rescanQueries(w.fleet, sample))
	if err != nil {
		return err
	}
	hour := round.prometheus.Seconds() * roundsPerHour * float64(len(all)) / float64(len(sample))
	total := tare.cpu().Seconds()
	fmt.Fprintf(w.Out, "  an hour of Tare: %.1f CPU s in %s\n", total, tare)
	fmt.Fprintf(w.Out, "  an hour of rescanning: %.0f CPU s in Prometheus, from %.1f for one round of %d of the %d namespaces\n",
		hour, round.prometheus.Seconds(), len(sample), len(all))
	w.Figures["rescan_ratio"] = hour / total
	return nil
}

// steadyHour drives a collector and a recommender in this process, on a fake clock: 60 passes, 12 runs and a pruning.
func (w *world) steadyHour(ctx context.Context) (cost, error) {
	cfg, log := config.Default(), slog.New(slog.NewTextHandler(w.Progress, &slog.HandlerOptions{Level: slog.LevelWarn}))
	s := w.Store
	clock := clocktesting.NewFakeClock(now.Add(cfg.Collector.SettleDelay))
	rec := recommender.New(s, &cfg, clock, log, nil)
	if err := rec.Once(ctx, now); err != nil {
		return cost{}, err
	}
	if err := w.agreesWithScan(ctx); err != nil {
		return cost{}, err
	}

	work := func() error {
		col, err := collector.New(collector.Options{
			Prometheus: cfg.Prometheus, Collector: cfg.Collector, Retention: cfg.Database.Retention, Keep: cfg.KeptKeys(), Sink: s, Clock: clock, Log: log,
		})
		if err != nil {
			return err
		}
		for minute := 1; minute <= 60; minute++ {
			clock.Step(time.Minute)
			err := col.Once(ctx, time.Time{})
			if err == nil && minute%minutesPerRun == 0 {
				err = rec.Once(ctx, clock.Now())
			}
			if err != nil {
				return err
			}
		}
		return s.Prune(ctx, cfg.Database.Retention)
	}
	hour, err := w.measure(ctx, func(url string) (rig.Cost, error) {
		cfg.Prometheus.URL = url
		return w.Time(work)
	})
	if err != nil {
		return cost{}, err
	}
	if d, _, err := s.Decisions(ctx); err != nil {
		return cost{}, err
	} else if !d.Through.Equal(last) || len(d.Workloads) != len(w.fleet.Workloads) {
		return cost{}, fmt.Errorf("the last run has %d recommendations, from usage through %s", len(d.Workloads), d.Through)
	}
	return hour, nil
}

func (w *world) agreesWithScan(ctx context.Context) error {
	var stored []sizes
	if err := w.Conn.QueryRow(ctx, "SELECT json_agg(r) FROM tare.workload_recommendations r WHERE cluster = $1", config.Default().Cluster).Scan(&stored); err != nil {
		return err
	}
	for _, row := range stored {
		if !slices.Contains(w.scanned, row) {
			return fmt.Errorf("tare scan disagrees with the database's %+v", row)
		}
	}
	return w.allSized(stored)
}
