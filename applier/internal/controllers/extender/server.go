package extender

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/internal/config"
)

const (
	// exchangeTimeout is the time after which the scheduler stops waiting.
	exchangeTimeout = 5 * time.Second
	// idleTimeout outlasts the scheduler's 90 s, so that it never writes to a connection that is closing.
	idleTimeout     = 2 * time.Minute
	mostHeaderBytes = 16 << 10
	renewEvery      = 30 * time.Second
)

type server struct {
	*Controller
	listener net.Listener
	address  *net.TCPAddr
	// keys is nil for plain HTTP.
	keys *keyring
}

// newServer takes the port and gets a certificate, so that a mistake in either stops the start.
func newServer(ctx context.Context, c *Controller) (*server, error) {
	cfg := &c.Config.Placement.Extender
	if cfg.Auth == config.ExtenderAuthNone && cfg.CertDir != "" {
		return nil, errors.New("--extender-cert-dir has no effect with --extender-auth=none: remove one of them")
	}
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("serve the extender: %w; choose another address with --extender-listen", err)
	}
	s := &server{Controller: c, listener: listener, address: listener.Addr().(*net.TCPAddr)}
	if !mutual(cfg, s.address.IP) {
		return s, nil
	}
	s.keys = &keyring{expiry: c.metrics.callerExpiry, source: func(context.Context) (map[string][]byte, error) { return readFolder(cfg.CertDir) }}
	if cfg.CertDir == "" {
		s.keys.source = func(ctx context.Context) (map[string][]byte, error) {
			return keepSecret(ctx, c.direct, c.ledger.key, c.Clock.Now())
		}
	}
	if err := s.keys.refresh(ctx); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.listener = tls.NewListener(listener, &tls.Config{GetConfigForClient: s.keys.serving})
	return s, nil
}

func mutual(cfg *config.Extender, listening net.IP) bool {
	if cfg.Auth == config.ExtenderAuthAuto {
		return cfg.CertDir != "" || !listening.IsLoopback()
	}
	return cfg.Auth != config.ExtenderAuthNone
}

func (s *server) serve(ctx context.Context) error {
	web := &http.Server{
		Handler:     newHandler(s.Controller, newForwarder(s.ledger, s.keys)),
		ReadTimeout: exchangeTimeout, WriteTimeout: exchangeTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: mostHeaderBytes,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	if s.keys != nil {
		go loop.Repeat(ctx, s.Log, renewEvery, "renew the extender's certificate", s.keys.refresh)
	}
	s.Log.Info("serving the extender", "address", s.address.String(), "mutualTLS", s.keys != nil)
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(s.listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve the extender: %w", err)
	case <-ctx.Done():
	}
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), exchangeTimeout)
	defer cancel()
	if web.Shutdown(finishing) != nil {
		return web.Close()
	}
	return nil
}
