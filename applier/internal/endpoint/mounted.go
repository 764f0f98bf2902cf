package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"

	"github.com/tare-k8s/tare/internal/config/userfile"
)

// mounted is a certificate in files that someone else renews.
type mounted struct {
	dir     string
	watcher *certwatcher.CertWatcher
}

func newMounted(dir string) (*mounted, error) {
	watcher, err := certwatcher.New(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return nil, fmt.Errorf("read the webhook's certificate: %w; without --webhook-cert-dir, Tare makes its own", err)
	}
	return &mounted{dir: dir, watcher: watcher}, nil
}

func (m *mounted) refresh(context.Context, []byte) ([]byte, error) {
	authorities, err := userfile.Read(filepath.Join(m.dir, keyAuthorities))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the webhook's authority: %w", err)
	}
	if len(authorities) == 0 {
		return nil, nil
	}
	return authorities, nil
}

func (m *mounted) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	return m.watcher.GetCertificate(hello)
}
