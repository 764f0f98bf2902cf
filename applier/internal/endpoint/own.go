package endpoint

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
	data, err := w.store(ctx, registered)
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

// store takes the Secret one step on, if one is due. Its version decides a race between replicas.
func (w *own) store(ctx context.Context, registered []byte) (keyring, error) {
	secret := corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.o.Namespace, Name: w.o.Name}}
	err := w.o.Reader.Get(ctx, client.ObjectKeyFromObject(&secret), &secret)
	absent := apierrors.IsNotFound(err)
	if err != nil && !absent {
		return nil, err
	}
	next, err := keyring(secret.Data).advance(w.host, w.o.Clock.Now(), registered)
	if err != nil || maps.EqualFunc(next, secret.Data, bytes.Equal) {
		return next, err
	}
	if secret.Data = next; absent {
		secret.Type, secret.Labels = corev1.SecretTypeTLS, managedBy()
		return next, w.o.Writer.Create(ctx, &secret)
	}
	return next, w.o.Writer.Update(ctx, &secret)
}

func (w *own) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := w.serving.Load(); pair != nil {
		return pair, nil
	}
	return nil, errors.New("the webhook has no certificate yet")
}
