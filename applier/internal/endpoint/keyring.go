package endpoint

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/tare-k8s/tare/applier/internal/certs"
)

const (
	// overlap is how long a new authority is registered before its certificate is served, for every API server to learn it.
	overlap = time.Hour

	keyAuthorities = "ca.crt"
	keyNextCert    = "next.crt"
	keyNextKey     = "next.key"
)

// keyring is the Secret's data: the certificate in use, during a rotation the next one, and the authorities of both.
type keyring map[string][]byte

// advance returns the keyring as it should be now. registered is the authorities that the API server is known to have.
func (k keyring) advance(host string, now time.Time, registered []byte) (keyring, error) {
	out := keyring{}
	maps.Copy(out, k)
	current, authority := k.verify(corev1.TLSCertKey, corev1.TLSPrivateKeyKey, now)
	next, _ := k.verify(keyNextCert, keyNextKey, now)
	switch {
	case current == nil || current.VerifyHostname(host) != nil:
		// Nothing works now, so there is nothing to wait for. The old names stay, or
		// replicas with the old and the new setting would replace each other's certificate.
		delete(out, keyNextCert)
		delete(out, keyNextKey)
		return out, out.issue(corev1.TLSCertKey, corev1.TLSPrivateKeyKey, append(hosts(current), host), now, authority)
	case next == nil && current.NotAfter.Sub(now) < certs.RenewBefore:
		return out, out.issue(keyNextCert, keyNextKey, hosts(current), now, authority)
	case next != nil && now.Sub(next.NotBefore) >= certs.Skew+overlap && bytes.Equal(registered, k[keyAuthorities]):
		// The old authority stays until the next rotation, for replicas that have yet to see this.
		out[corev1.TLSCertKey], out[corev1.TLSPrivateKeyKey] = k[keyNextCert], k[keyNextKey]
		delete(out, keyNextCert)
		delete(out, keyNextKey)
	}
	return out, nil
}

// verify returns a certificate and its authority, or nil unless it is whole, trusted and unexpired.
func (k keyring) verify(certKey, keyKey string, now time.Time) (leaf, authority *x509.Certificate) {
	pair, err := tls.X509KeyPair(k[certKey], k[keyKey])
	if err != nil {
		return nil, nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(k[keyAuthorities])
	// A replica whose clock is behind must not replace what another has just made.
	if now.Before(pair.Leaf.NotBefore) {
		now = pair.Leaf.NotBefore
	}
	chains, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now})
	if err != nil {
		return nil, nil
	}
	return pair.Leaf, chains[0][len(chains[0])-1]
}

func hosts(c *x509.Certificate) []string {
	if c == nil {
		return nil
	}
	names := slices.Clone(c.DNSNames)
	for _, ip := range c.IPAddresses {
		names = append(names, ip.String())
	}
	return names
}

// issue makes a certificate with an authority of its own, whose key is thrown away. Of the earlier authorities only keep stays.
func (k keyring) issue(certKey, keyKey string, names []string, now time.Time, keep *x509.Certificate) error {
	authority, err := certs.NewAuthority("tare-webhook-ca", now)
	if err != nil {
		return err
	}
	pair, err := certs.Issue(&authority, "tare-webhook", names, now, x509.ExtKeyUsageServerAuth)
	if err != nil {
		return err
	}
	if k[certKey], k[keyKey], err = certs.Encode(&pair); err != nil {
		return err
	}
	trusted := []*x509.Certificate{authority.Leaf}
	if keep != nil {
		trusted = append(trusted, keep)
	}
	k[keyAuthorities], err = certutil.EncodeCertificates(trusted...)
	return err
}
