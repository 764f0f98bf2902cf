package main

import (
	"context"

	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/applier"
	"github.com/tare-k8s/tare/collector"
	"github.com/tare-k8s/tare/internal/cli/service"
	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/rules/power"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/recommender"
)

// builder makes a part. serve calls it only once it has the address in --listen, so that a clash shows before a slow start.
type builder = func() (service.Part, error)

// serve runs the parts until a signal or a failure.
func (e *env) serve(ctx context.Context, builders ...builder) error {
	listener, err := service.Listen(ctx, e.config.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	parts := make([]service.Part, len(builders))
	for i, build := range builders {
		if parts[i], err = build(); err != nil {
			return err
		}
	}
	return service.Run(ctx, listener, registry, e.log, parts...)
}

func (e *env) collectorOptions(sink collector.Sink, c cluster) collector.Options {
	return collector.Options{
		Prometheus: e.config.Prometheus, Collector: e.config.Collector, Kube: c.rest, Via: e.via, Sink: sink,
		Retention: e.config.Database.Retention, RetentionGiven: e.config.Database.RetentionGiven,
		GroupByLabel: e.config.Sizing.GroupByLabel, Keep: e.config.KeptKeys(), Labels: e.config.Labels, Power: &e.config.Power,
		SchedulerName: e.config.Placement.SchedulerName,
		Clock:         clock.RealClock{}, Log: e.log, Metrics: registry, Progress: terminal(),
	}
}

func newCollector(o collector.Options) (*collector.Collector, error) {
	col, err := collector.New(o)
	if err != nil {
		return nil, misuse{err}
	}
	return col, nil
}

func (e *env) databaseCollector(s *store.Store, c cluster) (*collector.Collector, error) {
	o := e.collectorOptions(s, c)
	o.Pruner = s
	return newCollector(o)
}

// collectorPart opens the gate once the backfill is done.
func (e *env) collectorPart(s *store.Store, c cluster, caughtUp service.Gate) (service.Part, error) {
	col, err := e.databaseCollector(s, c)
	run := func(ctx context.Context) error { return col.Run(ctx, caughtUp.Open) }
	return service.Part{Name: "collector", Run: run, Ready: caughtUp.Ready(s.Ping)}, err
}

// newRecommender reports a bad hardware catalogue or price file now, as the first run may be long in coming.
func (e *env) newRecommender(s *store.Store) (*recommender.Recommender, error) {
	if _, err := power.LoadCatalog(e.config.HardwareCatalog); err != nil {
		return nil, misuse{err}
	}
	if _, err := pricefile.Load(e.config.Prices); err != nil {
		return nil, misuse{err}
	}
	return recommender.New(s, &e.config, clock.RealClock{}, e.log, registry), nil
}

func (e *env) recommenderPart(s *store.Store) (service.Part, error) {
	r, err := e.newRecommender(s)
	return service.Part{Name: "recommender", Run: r.Run, Ready: s.Ping}, err
}

func (e *env) applierPart(ctx context.Context, s *store.Store, c cluster) (service.Part, error) {
	a, err := applier.New(ctx, applier.Options{
		Config: &e.config, Kube: c.rest, Namespace: c.namespace, Store: s,
		Clock: clock.RealClock{}, Log: e.log, Metrics: registry,
	})
	return service.Part{Name: "applier", Run: a.Run, Ready: a.Ready}, err
}
