package main

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/applier"
	"github.com/tare-k8s/tare/collector"
	"github.com/tare-k8s/tare/internal/power"
	"github.com/tare-k8s/tare/internal/service"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/recommender"
)

// serve runs the parts that build makes, until a signal or a failure.
func (e *env) serve(ctx context.Context, build func() ([]service.Part, error)) error {
	listener, err := service.Listen(ctx, e.config.Listen)
	if err != nil {
		return err
	}
	defer func(l net.Listener) { _ = l.Close() }(listener)
	parts, err := build()
	if err != nil {
		return err
	}
	// The recommender may wait long for its first run, and the user should hear of a mistake now.
	if slices.ContainsFunc(parts, func(p service.Part) bool { return p.Name == recommenderName }) {
		if err := checkCatalog(e.config.HardwareCatalog); err != nil {
			return err
		}
	}
	return service.Run(ctx, listener, registry, e.log, parts...)
}

func (e *env) newCollector(sink collector.Sink, c cluster, onlyPeaks ...func(time.Time) bool) (*collector.Collector, error) {
	col, err := collector.New(collector.Options{
		Prometheus: e.config.Prometheus, Collector: e.config.Collector, Retention: e.config.Database.Retention,
		Keep: e.config.KeptKeys(), Power: &e.config.Power, Kube: c.rest, Via: e.via, Sink: sink,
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
				if err := s.Prune(ctx, e.config.Database.Retention); err != nil && ctx.Err() == nil {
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

const recommenderName = "recommender"

// checkedRecommender makes a bad hardware catalogue the user's mistake, not a failed run.
type checkedRecommender struct {
	*recommender.Recommender
	catalog string
}

func (r checkedRecommender) Once(ctx context.Context, at time.Time) error {
	if err := checkCatalog(r.catalog); err != nil {
		return err
	}
	return r.Recommender.Once(ctx, at)
}

func checkCatalog(path string) error {
	if _, err := power.LoadCatalog(path); err != nil {
		return misuse{err}
	}
	return nil
}

func (e *env) newRecommender(s *store.Store) checkedRecommender {
	return checkedRecommender{recommender.New(s, &e.config, clock.RealClock{}, e.log, registry), e.config.HardwareCatalog}
}

func (e *env) recommenderPart(s *store.Store) service.Part {
	return service.Part{Name: recommenderName, Run: e.newRecommender(s).Run, Ready: s.Ping}
}

func (e *env) applierPart(ctx context.Context, s *store.Store, c cluster) (service.Part, error) {
	a, err := applier.New(ctx, applier.Options{
		Config: &e.config, Kube: c.rest, Namespace: c.namespace, Store: s,
		Clock: clock.RealClock{}, Log: e.log, Metrics: registry,
	})
	return service.Part{Name: "applier", Run: a.Run, Ready: a.Ready}, err
}
