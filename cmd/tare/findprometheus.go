package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tare-k8s/tare/collector"
	"github.com/tare-k8s/tare/internal/cli/promfind"
)

// probeTimeout is how long a Service has to show container metrics.
const probeTimeout = 10 * time.Second

// reachPrometheus leaves a given URL alone, and otherwise looks in the cluster for usage as of now.
func (e *env) reachPrometheus(ctx context.Context, c cluster, now time.Time) error {
	switch {
	case e.config.Prometheus.URL != "":
		return nil
	case c.rest == nil:
		return misuse{fmt.Errorf("%w, or --kubeconfig to find it in the cluster", e.needPrometheus())}
	}
	err := e.findPrometheus(ctx, c, now, probeTimeout)
	if _, ok := errors.AsType[misuse](err); err != nil && !ok {
		return fmt.Errorf("%w\nPass --prometheus-url, after a kubectl port-forward if need be", err)
	}
	return err
}

// findPrometheus points the settings at the best Service.
func (e *env) findPrometheus(ctx context.Context, c cluster, now time.Time, timeout time.Duration) error {
	if err := promfind.CheckSettings(&e.config.Prometheus); err != nil {
		return misuse{err}
	}
	found, err := promfind.Find(ctx, promfind.Search{
		Kube: c.rest, Namespace: c.namespace, Timeout: timeout,
		Probe: func(ctx context.Context, url string, via http.RoundTripper, pods []string) (time.Duration, bool, error) {
			cfg := e.config
			cfg.Prometheus.URL = url
			inspector, err := collector.NewInspector(&cfg, via)
			if err != nil {
				return 0, false, err
			}
			return inspector.Probe(ctx, now, pods)
		},
	})
	if err != nil {
		return err
	}
	e.config.Prometheus.URL, e.via = found.URL, found.Via
	log := e.log
	if len(found.Others) > 0 {
		log = log.With("passed_over", strings.Join(found.Others, ","))
	}
	log.Info("found "+found.Product+", and reading it through "+found.Through, "service", found.String(), "in_cluster_url", found.DirectURL())
	return nil
}
