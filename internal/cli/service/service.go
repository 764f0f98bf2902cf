// Package service runs the parts of a long-running command beside /metrics,
// /healthz and /readyz, and stops them all when one fails or the context ends.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
)

const httpTimeout = 5 * time.Second

// Part is one long-running piece of a command.
type Part struct {
	Name string
	// Run returns nil once ctx has ended and it has cleaned up.
	Run func(ctx context.Context) error
	// Ready says why the part can't do its job now. It may be nil.
	Ready func(ctx context.Context) error
}

// Listen takes the address early, so that a clash is reported before any slow start-up.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serve /metrics and /healthz: %w; choose another address with --listen", err)
	}
	return listener, nil
}

// Run serves on listener until every part has returned, and gives the first failure.
func Run(ctx context.Context, listener net.Listener, metrics prometheus.Gatherer, log *slog.Logger, parts ...Part) error {
	server := &http.Server{Handler: handler(metrics, parts), ReadHeaderTimeout: httpTimeout}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	context.AfterFunc(running, func() { _ = server.Close() })
	for _, part := range parts {
		group.Go(func() error {
			if err := part.Run(running); err != nil && ctx.Err() == nil {
				return fmt.Errorf("%s: %w", part.Name, err)
			}
			return nil
		})
	}
	log.Info("started", "listen", listener.Addr().String())
	err := group.Wait()
	if err == nil {
		log.Info("stopped")
	}
	return err
}

func handler(metrics prometheus.Gatherer, parts []Part) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	// A restart mends no outage elsewhere, so liveness depends on nothing.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), httpTimeout)
		defer cancel()
		for _, part := range parts {
			if part.Ready == nil {
				continue
			}
			if err := part.Ready(ctx); err != nil {
				http.Error(w, part.Name+": "+err.Error(), http.StatusServiceUnavailable)
				return
			}
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	return mux
}
