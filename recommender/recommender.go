// Package recommender turns stored history into decisions, on a schedule or once.
// The rules themselves are pure, and live in its internal packages and in sizing and guard.
package recommender

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/energy"
	"github.com/tare-k8s/tare/internal/rules/power"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/recommender/internal/decide"
)

// Source is where history is read from: the database, or a scan's memory.
type Source interface {
	Read(ctx context.Context, from, at time.Time, use func(model.Snapshot) error) error
}

// allKept, as the start of a reading, takes in all the history that there is.
var allKept time.Time

// Decide makes the sizing decisions for one moment, and stores nothing. With nil prices it makes no bill.
func Decide(ctx context.Context, source Source, cfg *config.Config, prices *pricefile.List, at time.Time) (model.Decisions, error) {
	var d model.Decisions
	err := source.Read(ctx, allKept, at, func(snapshot model.Snapshot) (err error) {
		d, err = decide.Decide(&snapshot, at, &cfg.Sizing, cfg.Labels, prices)
		return err
	})
	return d, err
}

// Recommender decides sizes and the power partition from the database, and publishes the result there.
type Recommender struct {
	store   *store.Store
	config  *config.Config
	clock   clock.Clock
	log     *slog.Logger
	metrics *metrics
	catalog func() (*power.Catalog, error)
	prices  func() (*pricefile.List, error)
}

// New makes a Recommender. registry may be nil.
func New(s *store.Store, cfg *config.Config, c clock.Clock, log *slog.Logger, registry prometheus.Registerer) *Recommender {
	catalog := sync.OnceValues(func() (*power.Catalog, error) { return power.LoadCatalog(cfg.HardwareCatalog) })
	prices := sync.OnceValues(func() (*pricefile.List, error) { return pricefile.Load(cfg.Prices) })
	return &Recommender{store: s, config: cfg, clock: c, log: log, metrics: newMetrics(registry), catalog: catalog, prices: prices}
}

// Once makes one run for the given time, after any other run of the cluster has ended.
func (r *Recommender) Once(ctx context.Context, at time.Time) error { return r.run(ctx, at, true) }

// Run makes a run now and then on the schedule, until ctx ends. A failed run is
// recorded and logged, and the next one tries again.
func (r *Recommender) Run(ctx context.Context) error {
	schedule, err := config.ParseSchedule(r.config.Recommender.Schedule, r.config.Sizing.Zone)
	if err != nil {
		return err
	}
	for {
		switch err := r.run(ctx, r.clock.Now(), false); {
		case err == nil, ctx.Err() != nil:
		case errors.Is(err, store.ErrBusy):
			r.log.Info("skipped a run, as another is under way")
		default:
			r.log.Error("the run failed", "error", err)
		}
		now := r.clock.Now()
		select {
		case <-ctx.Done():
			return nil
		case <-r.clock.After(schedule.Next(now).Sub(now)):
		}
	}
}

func (r *Recommender) run(ctx context.Context, at time.Time, wait bool) error {
	began := r.clock.Now()
	at = at.UTC().Truncate(time.Second)
	var d model.Decisions
	err := r.store.Recommend(ctx, store.Run{At: at, Strategy: r.config.Sizing.Strategy, Wait: wait}, func(ctx context.Context) (_ model.Decisions, err error) {
		d, err = r.decide(ctx, at)
		return d, err
	})
	took := r.clock.Since(began)
	r.metrics.observe(&d, took, err)
	if err == nil {
		r.log.Info("published recommendations", "containers", len(d.Workloads), "pods", len(d.Pods), "nodes", len(d.Nodes),
			"usage_through", d.Through, "took", took.Round(time.Millisecond))
	}
	return err
}

func (r *Recommender) decide(ctx context.Context, at time.Time) (d model.Decisions, err error) {
	catalog, err := r.catalog()
	if err != nil {
		return d, err
	}
	prices, err := r.prices()
	if err != nil {
		return d, err
	}
	err = r.store.Read(ctx, allKept, at, func(snapshot model.Snapshot) (err error) {
		plans, state := decide.Power(&snapshot, at, r.config, catalog)
		allotments, budgets := decide.Budgets(&snapshot, plans, r.config, catalog)
		watts, draws := energy.WattsSince(snapshot.State.GPUDraws, snapshot.GPUHours, snapshot.Recent.To)
		d, err = decide.Decide(&snapshot, at, &r.config.Sizing, r.config.Labels, prices)
		d.Energy = decide.Energy(&snapshot, r.config.Energy, prices.Currency)
		d.Energy.GPUWatts, d.State.GPUDraws = watts, draws
		d.Power, d.PowerEnabled, d.State.Power = plans, r.config.Power.Enabled, state
		d.Allotments, d.Budgets = allotments, budgets
		return err
	})
	return d, err
}

// Policy is Tare's rules, as a backtest drives them. The settings are copied.
func Policy(cfg config.Config) backtest.NewPolicy {
	return func(setup backtest.Setup) backtest.Policy { return decide.NewReplay(setup, cfg) }
}
