package extender

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/config/userfile"
)

const keyAuthority = "ca.crt"

// keyring holds the certificate that a replica shows, both to callers and to the leader, and the authority of those that it accepts.
type keyring struct {
	source  func(context.Context) (map[string][]byte, error)
	expiry  prometheus.Gauge
	current atomic.Pointer[tls.Config]
}

func (k *keyring) refresh(ctx context.Context) error {
	files, err := k.source(ctx)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(files[corev1.TLSCertKey], files[corev1.TLSPrivateKeyKey])
	if err == nil {
		err = pair.Leaf.VerifyHostname(name)
	}
	if err != nil {
		return fmt.Errorf("read the extender's certificate: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(files[keyAuthority]) {
		return errors.New("the extender's " + keyAuthority + " holds no certificate")
	}
	k.current.Store(&tls.Config{
		MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, ServerName: name,
		RootCAs: authorities, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert,
		// A mounted authority may sign for the whole cluster.
		VerifyConnection: func(state tls.ConnectionState) error {
			peer := state.PeerCertificates[0]
			if err := peer.VerifyHostname(name); err != nil {
				return err
			}
			k.expiry.Set(float64(peer.NotAfter.Unix()))
			return nil
		},
	})
	return nil
}

func (k *keyring) serving(*tls.ClientHelloInfo) (*tls.Config, error) { return k.current.Load(), nil }

func (k *keyring) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: k.current.Load()}
	return dialer.DialContext(ctx, network, address)
}

func readFolder(dir string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, file := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey, keyAuthority} {
		var err error
		if files[file], err = userfile.Read(filepath.Join(dir, file)); err != nil {
			return nil, fmt.Errorf("read the extender's certificate: %w; without --extender-cert-dir, Tare makes its own", err)
		}
	}
	return files, nil
}
