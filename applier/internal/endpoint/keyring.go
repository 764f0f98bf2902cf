package endpoint

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"maps"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	lifetime    = 365 * 24 * time.Hour
	renewBefore = lifetime / 3
	// overlap is how long a new authority is registered before its certificate is served, for every API server to learn it.
	overlap = time.Hour
	// skew allows for an API server whose clock is behind.
	skew = time.Hour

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
	case next == nil && current.NotAfter.Sub(now) < renewBefore:
		return out, out.issue(keyNextCert, keyNextKey, hosts(current), now, authority)
	case next != nil && now.Sub(next.NotBefore) >= skew+overlap && bytes.Equal(registered, k[keyAuthorities]):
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
	signer, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	authority, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: "tare-webhook-ca", NotBefore: now.Add(-skew)}, signer)
	if err != nil {
		return err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "tare-webhook"}, NotBefore: now.Add(-skew), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	leaf, err := x509.CreateCertificate(rand.Reader, template, authority, key.Public(), signer)
	if err != nil {
		return err
	}
	k[certKey] = pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: leaf})
	if k[keyKey], err = keyutil.MarshalPrivateKeyToPEM(key); err != nil {
		return err
	}
	trusted := []*x509.Certificate{authority}
	if keep != nil {
		trusted = append(trusted, keep)
	}
	k[keyAuthorities], err = certutil.EncodeCertificates(trusted...)
	return err
}
