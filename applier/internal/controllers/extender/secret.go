package extender

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/certs"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
)

// keyAuthorityKey is kept, unlike the webhook's: the scheduler reads its certificate again, but its authority only at start.
const keyAuthorityKey = "ca.key"

// keepSecret returns the Secret's data, made or renewed if that is due. A replica that loses a race reads what won.
func keepSecret(ctx context.Context, c client.Client, key client.ObjectKey, now time.Time) (data map[string][]byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	err = optimistic.Race(func() (err error) {
		data, err = certs.Keep(ctx, c, c, ownMeta(key), func(old map[string][]byte) (map[string][]byte, error) { return renew(old, now) })
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("keep the extender's certificate in Secret %s: %w", key, err)
	}
	return data, nil
}

// renew replaces what is missing, damaged or near its end.
func renew(old map[string][]byte, now time.Time) (map[string][]byte, error) {
	data := map[string][]byte{}
	maps.Copy(data, old)
	authority, err := tls.X509KeyPair(data[keyAuthority], data[keyAuthorityKey])
	if err != nil || authority.Leaf.NotAfter.Before(now) {
		if authority, err = certs.NewAuthority(name+"-ca", now); err != nil {
			return nil, err
		}
		if data[keyAuthority], data[keyAuthorityKey], err = certs.Encode(&authority); err != nil {
			return nil, err
		}
	}
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err == nil && pair.Leaf.CheckSignatureFrom(authority.Leaf) == nil && pair.Leaf.NotAfter.Sub(now) > certs.RenewBefore {
		return data, nil
	}
	if pair, err = certs.Issue(&authority, name, []string{name}, now, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth); err != nil {
		return nil, err
	}
	data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], err = certs.Encode(&pair)
	return data, err
}
