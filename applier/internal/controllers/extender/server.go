package extender

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/tare-k8s/tare/applier/internal/certs"
	"github.com/tare-k8s/tare/applier/internal/endpoint"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/internal/config"
)

const mostHeaderBytes = 16 << 10

type server struct {
	*Controller
	listener net.Listener
	address  *net.TCPAddr
	// keys is nil for plain HTTP.
	keys *certs.Rotator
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
	if !cfg.Mutual(s.address.IP.IsLoopback()) {
		return s, nil
	}
	s.keys = &certs.Rotator{
		Identity: certs.Identity{Name: name, Host: name, Mutual: true},
		Dir:      cfg.CertDir, DirFlag: "--extender-cert-dir",
		Secret: c.ledger.key, Reader: c.direct, Writer: c.direct, Clock: c.Clock,
		OnPeer: func(peer *x509.Certificate) { c.metrics.callerExpiry.Set(float64(peer.NotAfter.Unix())) },
	}
	if err := s.refresh(ctx); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.listener = s.keys.Secure(listener)
	return s, nil
}

func (s *server) refresh(ctx context.Context) error {
	_, err := s.keys.Refresh(ctx, nil)
	return err
}

func (s *server) serve(ctx context.Context) error {
	if s.keys != nil {
		go loop.Repeat(ctx, s.Log, certs.RefreshEvery, "renew the extender's certificate", s.refresh)
	}
	s.Log.Info("serving the extender", "address", s.address.String(), "mutualTLS", s.keys != nil)
	web := &http.Server{Handler: newHandler(s.Controller, newForwarder(s.ledger, s.keys)), MaxHeaderBytes: mostHeaderBytes}
	return endpoint.Serve(ctx, web, s.listener, s.Log)
}
