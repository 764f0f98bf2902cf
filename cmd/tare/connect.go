package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
)

// required is the error for a setting that the command can't do without.
func required(what, flag, example string) error {
	return misuse{fmt.Errorf("no %s: pass --%s, such as %s", what, flag, example)}
}

func (e *env) needPrometheus() error {
	if e.config.Prometheus.URL == "" {
		return required("Prometheus to read from", "prometheus-url", "http://localhost:9090")
	}
	return nil
}

// oneSource refuses a command line that names both places to read from.
func oneSource(given func(flag string) bool) error {
	if given("database-url") && given("prometheus-url") {
		return misuse{errors.New("give --database-url or --prometheus-url, not both")}
	}
	return nil
}

// readsDatabase prefers what the command line names to what the environment or a file does.
func (e *env) readsDatabase(given func(flag string) bool) bool {
	return e.config.Database.URL != "" && (given("database-url") || !given("prometheus-url"))
}

// lazyStore checks the database URL, and connects only when first used.
func (e *env) lazyStore() (*store.Store, error) {
	if e.config.Database.URL == "" {
		return nil, required("database", "database-url", "postgres://tare@localhost/tare")
	}
	s, err := store.Open(context.Background(), e.config.Database.URL, e.config.Cluster, e.log)
	if err != nil {
		return nil, misuse{err}
	}
	return s.Shard(e.config.Collector.Shard, e.config.Collector.Namespaces), nil
}

// migratedStore connects, and brings the schema up to date.
func (e *env) migratedStore(ctx context.Context) (*store.Store, error) {
	s, err := e.lazyStore()
	if err != nil {
		return nil, err
	}
	if err = s.Ping(ctx); err == nil {
		err = s.Migrate(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// latestRun fails if there is none, and warns of an old one.
func (e *env) latestRun(ctx context.Context, s *store.Store) (model.Decisions, error) {
	d, run, err := s.Decisions(ctx)
	if err == nil && run == 0 {
		return d, fmt.Errorf("the database has no run for cluster %q yet: check --cluster, run `tare collect --once` and "+
			"`tare recommend --once`, or use `tare scan`", e.config.Cluster)
	}
	if err == nil {
		e.warnIfOld(&d)
	}
	return d, err
}

func (e *env) warnIfOld(d *model.Decisions) {
	if time.Since(d.At) > 24*time.Hour {
		e.log.Warn("the latest run is over a day old: is the recommender running?", "computed_at", d.At)
	}
}

// cluster is access to an API server, with the namespace that comes with it.
type cluster struct {
	rest      *rest.Config
	namespace string
}

func (e *env) cluster() (cluster, error) {
	cfg, namespace, err := kube.Config(e.config.Kubernetes.Kubeconfig, e.config.Kubernetes.Context)
	if err != nil {
		return cluster{}, misuse{err}
	}
	return cluster{cfg, namespace}, nil
}

// optionalCluster is the zero cluster if the user gave no access.
func (e *env) optionalCluster() (cluster, error) {
	c, err := e.cluster()
	if errors.Is(err, kube.ErrNoAccess) {
		return cluster{}, nil
	}
	return c, err
}
