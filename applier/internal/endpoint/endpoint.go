// Package endpoint makes a pod webhook reachable by the API server: it serves
// TLS, keeps the certificate valid, and keeps the registration right.
package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/config"
)

const (
	// Path is where reviews are posted.
	Path = "/pods"
	// syncEvery is how long a damaged registration can last. Polling needs no right to list or watch.
	syncEvery   = 30 * time.Second
	retryAfter  = 2 * time.Second
	syncTimeout = 10 * time.Second
	// exchangeTimeout is past the time at which the API server stops waiting.
	exchangeTimeout = 5 * time.Second
	// idleTimeout outlasts the API server's 90 s, so that it never writes to a connection that is closing.
	idleTimeout = 2 * time.Minute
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

// source is where the certificate comes from.
type source interface {
	// refresh returns the authorities to register, or nil to leave those that are. registered is what it last got registered.
	refresh(ctx context.Context, registered []byte) ([]byte, error)
	certificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
}

// Server runs on every replica. Replicas agree through the API server alone.
type Server struct {
	o          Options
	source     source
	registered []byte
	// unready is nil from the first success on: a later failure leaves a certificate that still works.
	unready atomic.Pointer[error]
}

// New fails if a mounted certificate can't be read.
func New(o Options) (*Server, error) {
	s := &Server{o: o}
	s.unready.Store(new(errors.New("the webhook is not registered yet")))
	var err error
	if o.CertDir != "" {
		s.source, err = newMounted(o.CertDir)
	} else {
		s.source, err = newOwn(&s.o)
	}
	return s, err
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
	// Over HTTP/2 one connection would carry every review, to one replica.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	server := &http.Server{
		Handler: mux, Protocols: &protocols, TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: s.source.certificate},
		ReadTimeout: exchangeTimeout, WriteTimeout: exchangeTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.o.Log.Handler(), slog.LevelWarn),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serve the webhook: %w", err)
		}
		return nil
	})
	if m, ok := s.source.(*mounted); ok {
		group.Go(func() error { return m.watcher.Start(ctx) })
	}
	s.maintain(ctx)

	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), exchangeTimeout)
	defer cancel()
	if server.Shutdown(finishing) != nil {
		// The API server has given up on what is still open.
		_ = server.Close()
	}
	return group.Wait()
}

func (s *Server) maintain(ctx context.Context) {
	for failing := false; ; {
		wait, err := syncEvery, s.sync(ctx)
		if err == nil {
			s.unready.Store(nil)
		} else if wait = retryAfter; s.Ready() != nil {
			s.unready.Store(&err)
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.o.Log.Warn("can't set up the webhook, and will keep trying", "error", err)
		}
		failing = err != nil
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
		authorities, err := s.source.refresh(ctx, s.registered)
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
