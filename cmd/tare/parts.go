package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/applier"
	"github.com/tare-k8s/tare/collector"
	"github.com/tare-k8s/tare/internal/cli/service"
	"github.com/tare-k8s/tare/internal/rules/power"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/recommender"
)

// serve runs the parts that build makes, until a signal or a failure.
func (e *env) serve(ctx context.Context, build func() ([]service.Part, error)) error {
	listener, err := service.Listen(ctx, e.config.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	parts, err := build()
	if err != nil {
		return err
	}
	return service.Run(ctx, listener, registry, e.log, parts...)
}

func (e *env) newCollector(sink collector.Sink, c cluster, onlyPeaks ...func(time.Time) bool) (*collector.Collector, error) {
	col, err := collector.New(collector.Options{
		Prometheus: e.config.Prometheus, Collector: e.config.Collector, Retention: e.config.Database.Retention,
		GroupByLabel: e.config.Sizing.GroupByLabel, Keep: e.config.KeptKeys(), Labels: e.config.Labels, Power: &e.config.Power, Kube: c.rest, Via: e.via, Sink: sink,
		Clock: clock.RealClock{}, Log: e.log, Metrics: registry, Progress: progress(), OnlyPeaks: onlyPeaks,
	})
	if err != nil {
		return nil, misuse{err}
	}
	return col, nil
}

// collectorPart collects and prunes. The channel closes once the backfill is done.
func (e *env) collectorPart(s *store.Store, c cluster) (service.Part, <-chan struct{}, error) {
	col, err := e.newCollector(s, c)
	caughtUp := make(chan struct{})
	announce := sync.OnceFunc(func() { close(caughtUp) })
	var pruned time.Time
	return service.Part{
		Name: "collector",
		Run: func(ctx context.Context) error {
			return col.Run(ctx, func() {
				announce()
				if time.Since(pruned) < time.Hour {
					return
				}
				pruned = time.Now()
				if err := e.prune(ctx, s); err != nil && ctx.Err() == nil {
					e.log.Error("old rows were not deleted", "error", err)
				}
			})
		},
		Ready: func(ctx context.Context) error {
			select {
			case <-caughtUp:
				return s.Ping(ctx)
			default:
				return errors.New("still catching up")
			}
		},
	}, caughtUp, err
}

func (e *env) prune(ctx context.Context, s *store.Store) error {
	if e.config.Database.RetentionGiven {
		if err := s.Retain(ctx, e.config.Database.Retention); err != nil {
			return err
		}
	}
	return s.Prune(ctx, e.config.Database.Retention)
}

// newRecommender reports a bad hardware catalogue now, as the first run may be long in coming.
func (e *env) newRecommender(s *store.Store) (*recommender.Recommender, error) {
	if _, err := power.LoadCatalog(e.config.HardwareCatalog); err != nil {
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
