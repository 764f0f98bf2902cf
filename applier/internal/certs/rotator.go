// Package certs keeps the certificates of the webhook and the extender valid. It reads one
// from a folder that someone else renews, or makes its own in a Secret that all replicas share.
package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"path/filepath"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/config/userfile"
)

// RefreshEvery is how often a server calls Refresh.
const RefreshEvery = 30 * time.Second

// Identity is whom a certificate is for.
type Identity struct {
	// Name is the subject, and Host is the DNS name or IP address that callers check.
	Name, Host string
	// Mutual has callers show a certificate for Host too. The authority and its key are then kept, since the scheduler
	// reads its authority only at start. Otherwise each certificate has an authority of its own, whose key is thrown away.
	Mutual bool
}

// Rotator holds a server's certificate.
type Rotator struct {
	Identity
	// Dir, if set, has the certificate. DirFlag names the setting in errors.
	Dir, DirFlag string
	Secret       client.ObjectKey
	// Reader must not be a cache.
	Reader client.Reader
	Writer client.Writer
	Clock  clock.PassiveClock
	// OnPeer gets the certificate of each peer that is accepted, if Mutual is set.
	OnPeer func(*x509.Certificate)

	current atomic.Pointer[tls.Config]
}

// Refresh reads the certificate, renews it if that is due, and returns the authorities that callers need; nil if a
// folder has none. A certificate from a new authority is served only once registered equals those, unless no other works.
func (r *Rotator) Refresh(ctx context.Context, registered []byte) (authorities []byte, err error) {
	var keys keyring
	if r.Dir != "" {
		if keys, err = readDir(r.Dir); err == nil {
			err = r.load(keys)
		}
		if err != nil {
			return nil, fmt.Errorf("read the certificate in %s: %w; without %s, Tare makes its own", r.Dir, err, r.DirFlag)
		}
		return keys[keyAuthorities], nil
	}
	ctx, cancel := context.WithTimeout(ctx, RefreshEvery)
	defer cancel()
	err = optimistic.Race(func() (err error) {
		keys, err = r.rotateSecret(ctx, registered)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("keep the certificate of %s in Secret %s: %w", r.Name, r.Secret, err)
	}
	return keys[keyAuthorities], r.load(keys)
}

// readDir allows a folder without authorities.
func readDir(dir string) (keyring, error) {
	keys := keyring{}
	for _, file := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey, keyAuthorities} {
		content, err := userfile.Read(filepath.Join(dir, file))
		if err != nil && (file != keyAuthorities || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		if len(content) > 0 {
			keys[file] = content
		}
	}
	return keys, nil
}

func (r *Rotator) rotateSecret(ctx context.Context, registered []byte) (keyring, error) {
	secret := corev1.Secret{ObjectMeta: optimistic.OwnMeta(r.Secret), Type: corev1.SecretTypeTLS}
	if err := r.Reader.Get(ctx, r.Secret, &secret); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	keys, err := keyring(secret.Data).rotate(r.Identity, r.Clock.Now(), registered)
	if err != nil || maps.EqualFunc(keys, secret.Data, bytes.Equal) {
		return keys, err
	}
	secret.Data = keys
	return keys, optimistic.Save(ctx, r.Writer, &secret)
}

func (r *Rotator) load(keys keyring) error {
	pair, err := tls.X509KeyPair(keys[corev1.TLSCertKey], keys[corev1.TLSPrivateKeyKey])
	if err != nil {
		return err
	}
	// It doesn't offer HTTP/2, over which one connection would carry every request, to one replica.
	settings := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}}
	if r.Mutual {
		if err := pair.Leaf.VerifyHostname(r.Host); err != nil {
			return err
		}
		authorities := x509.NewCertPool()
		if !authorities.AppendCertsFromPEM(keys[keyAuthorities]) {
			return errors.New(keyAuthorities + " is missing, or holds no certificate")
		}
		settings.ServerName, settings.RootCAs = r.Host, authorities
		settings.ClientCAs, settings.ClientAuth, settings.VerifyConnection = authorities, tls.RequireAndVerifyClientCert, r.verifyPeer
	}
	r.current.Store(settings)
	return nil
}

// verifyPeer checks the name, since a mounted authority may sign for the whole cluster.
func (r *Rotator) verifyPeer(state tls.ConnectionState) error {
	err := state.PeerCertificates[0].VerifyHostname(r.Host)
	if err == nil {
		r.OnPeer(state.PeerCertificates[0])
	}
	return err
}

// Config is nil until a Refresh has worked. With Mutual, it also serves to call another replica.
func (r *Rotator) Config() *tls.Config { return r.current.Load() }

// Secure serves TLS on a listener, always with the latest certificate. Until there is one, handshakes fail.
func (r *Rotator) Secure(plain net.Listener) net.Listener {
	return tls.NewListener(plain, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return r.Config(), nil }})
}
