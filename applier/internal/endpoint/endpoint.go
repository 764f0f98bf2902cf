// Package endpoint makes a pod webhook reachable by the API server: it serves
// TLS, keeps the certificate valid, and keeps the registration right.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/certs"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/config"
)

const (
	// Path is where reviews are posted.
	Path        = "/pods"
	retryAfter  = 2 * time.Second
	syncTimeout = 10 * time.Second
)

// Options is what a Server works with.
type Options struct {
	config.Webhook
	// Namespace holds the Service and the Secret.
	Namespace string
	// Exempt lists the namespaces whose pods are not sent.
	Exempt  []string
	Handler http.Handler
	// Reader must not be a cache.
	Reader client.Reader
	Writer client.Writer
	Clock  clock.Clock
	Log    *slog.Logger
}

// Server runs on every replica. Replicas agree through the API server alone.
type Server struct {
	o          Options
	certs      *certs.Rotator
	registered []byte
	// unready is nil from the first success on: a later failure leaves a certificate that still works.
	unready atomic.Pointer[error]
}

// New fails if a mounted certificate can't be read.
func New(o Options) (*Server, error) {
	s := &Server{o: o}
	s.unready.Store(new(errors.New("the webhook is not registered yet")))
	s.certs = &certs.Rotator{
		Identity: certs.Identity{Name: "tare-webhook", Host: o.Service + "." + o.Namespace + ".svc"},
		Dir:      o.CertDir, DirFlag: "--webhook-cert-dir",
		Secret: client.ObjectKey{Namespace: o.Namespace, Name: o.Name}, Reader: o.Reader, Writer: o.Writer, Clock: o.Clock,
	}
	if o.CertDir != "" {
		_, err := s.certs.Refresh(context.Background(), nil)
		return s, err
	}
	if o.URL != "" {
		u, err := url.Parse(o.URL)
		if err != nil {
			return nil, fmt.Errorf("read --webhook-url: %w", err)
		}
		s.certs.Host = u.Hostname()
	}
	return s, nil
}

// Ready says why the API server can't call this replica yet.
func (s *Server) Ready() error {
	if err := s.unready.Load(); err != nil {
		return *err
	}
	return nil
}

// Start serves until ctx ends. The registration stays, for the other replicas.
func (s *Server) Start(ctx context.Context) error {
	listener, err := net.Listen("tcp", s.o.Listen)
	if err != nil {
		return fmt.Errorf("serve the webhook: %w; choose another address with --webhook-listen", err)
	}
	mux := http.NewServeMux()
	mux.Handle("POST "+Path, s.o.Handler)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return Serve(ctx, &http.Server{Handler: mux}, s.certs.Secure(listener), s.o.Log) })
	s.maintain(ctx)
	return group.Wait()
}

// maintain polls, which needs no right to list or watch.
func (s *Server) maintain(ctx context.Context) {
	var failures loop.Failures
	for {
		wait, err := certs.RefreshEvery, s.sync(ctx)
		if err == nil {
			s.unready.Store(nil)
		} else if wait = retryAfter; s.Ready() != nil {
			s.unready.Store(&err)
		}
		failures.Note(ctx, s.o.Log, "set up the webhook", err)
		select {
		case <-ctx.Done():
			return
		case <-s.o.Clock.After(wait):
		}
	}
}

// sync brings the certificate and the registration up to date. A replica that loses a race reads what won.
func (s *Server) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	return optimistic.Race(func() error {
		authorities, err := s.certs.Refresh(ctx, s.registered)
		if err != nil {
			return err
		}
		s.registered = nil
		if err := register(ctx, &s.o, authorities); err != nil {
			return fmt.Errorf("register MutatingWebhookConfiguration %s: %w", s.o.Name, err)
		}
		s.registered = authorities
		return nil
	})
}
