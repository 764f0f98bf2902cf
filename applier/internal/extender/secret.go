package extender

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// keyAuthorityKey is kept, unlike the webhook's: the scheduler reads its certificate again, but its authority only at start.
	keyAuthorityKey   = "ca.key"
	authorityLifetime = 20 * lifetime
	lifetime          = 365 * 24 * time.Hour
	renewBefore       = lifetime / 3
	// skew allows for a caller whose clock is behind.
	skew = time.Hour
)

// keepSecret returns the Secret's data, made or renewed if that is due. A replica that loses a race reads what won.
func keepSecret(ctx context.Context, c client.Client, key client.ObjectKey, now time.Time) (data map[string][]byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	lost := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultRetry, lost, func() (err error) {
		secret := corev1.Secret{ObjectMeta: ownMeta(key), Type: corev1.SecretTypeTLS}
		if err := c.Get(ctx, key, &secret); client.IgnoreNotFound(err) != nil {
			return err
		}
		if data, err = renew(secret.Data, now); err != nil || maps.EqualFunc(data, secret.Data, bytes.Equal) {
			return err
		}
		if secret.Data = data; secret.ResourceVersion == "" {
			return c.Create(ctx, &secret)
		}
		return c.Update(ctx, &secret)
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
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: name + "-ca"}, NotBefore: now.Add(-skew), NotAfter: now.Add(authorityLifetime),
			IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
		}
		if data[keyAuthority], data[keyAuthorityKey], err = issue(template, nil); err != nil {
			return nil, err
		}
		if authority, err = tls.X509KeyPair(data[keyAuthority], data[keyAuthorityKey]); err != nil {
			return nil, err
		}
	}
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err == nil && pair.Leaf.CheckSignatureFrom(authority.Leaf) == nil && pair.Leaf.NotAfter.Sub(now) > renewBefore {
		return data, nil
	}
	data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], err = issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotBefore: now.Add(-skew), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, &authority)
	return data, err
}

// issue returns a certificate and its key, as PEM. Without an authority, it signs itself.
func issue(template *x509.Certificate, authority *tls.Certificate) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return nil, nil, err
	}
	if certPEM, err = certutil.EncodeCertificates(&x509.Certificate{Raw: raw}); err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return certPEM, keyPEM, err
}
