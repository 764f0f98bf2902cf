package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/applier/internal/certs"
)

// own is a certificate that Tare makes, and that its replicas share through a Secret.
type own struct {
	o       *Options
	host    string
	serving atomic.Pointer[tls.Certificate]
}

func newOwn(o *Options) (*own, error) {
	if o.URL == "" {
		return &own{o: o, host: o.Service + "." + o.Namespace + ".svc"}, nil
	}
	u, err := url.Parse(o.URL)
	if err != nil {
		return nil, fmt.Errorf("read --webhook-url: %w", err)
	}
	return &own{o: o, host: u.Hostname()}, nil
}

func (w *own) refresh(ctx context.Context, registered []byte) ([]byte, error) {
	meta := metav1.ObjectMeta{Namespace: w.o.Namespace, Name: w.o.Name, Labels: managedBy()}
	data, err := certs.Keep(ctx, w.o.Reader, w.o.Writer, meta, func(old map[string][]byte) (map[string][]byte, error) {
		return keyring(old).advance(w.host, w.o.Clock.Now(), registered)
	})
	if err != nil {
		return nil, fmt.Errorf("keep the webhook's certificate in Secret %s/%s: %w", w.o.Namespace, w.o.Name, err)
	}
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, err
	}
	w.serving.Store(&pair)
	return data[keyAuthorities], nil
}

func (w *own) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := w.serving.Load(); pair != nil {
		return pair, nil
	}
	return nil, errors.New("the webhook has no certificate yet")
}
