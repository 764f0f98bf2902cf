package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
)

const (
	// overlap is how long a new authority is registered before its certificate is served, for every API server to learn it.
	overlap = time.Hour

	keyAuthorities  = "ca.crt"
	keyAuthorityKey = "ca.key"
	keyNextCert     = "next.crt"
	keyNextKey      = "next.key"
)

// keyring is the Secret's data: the certificate in use, during a rotation the next one, and the authorities of both.
type keyring map[string][]byte

// rotate returns the keyring as it should be now. registered is the authorities that callers are known to have.
func (k keyring) rotate(id Identity, now time.Time, registered []byte) (keyring, error) {
	out := keyring{}
	maps.Copy(out, k)
	current, authority := k.verify(corev1.TLSCertKey, corev1.TLSPrivateKeyKey, now)
	next, _ := k.verify(keyNextCert, keyNextKey, now)
	due := current != nil && current.NotAfter.Sub(now) < renewBefore
	switch {
	case current == nil || current.VerifyHostname(id.Host) != nil:
		// Nothing works now, so there is nothing to wait for. The old names stay, or
		// replicas with the old and the new setting would replace each other's certificate.
		delete(out, keyNextCert)
		delete(out, keyNextKey)
		return out, out.renew(id, corev1.TLSCertKey, corev1.TLSPrivateKeyKey, append(hosts(current), id.Host), now, authority)
	case id.Mutual && (due || k.signer(now) == nil):
		// Callers already have the authority, or must get a new one by hand.
		return out, out.renew(id, corev1.TLSCertKey, corev1.TLSPrivateKeyKey, hosts(current), now, authority)
	case due && next == nil:
		return out, out.renew(id, keyNextCert, keyNextKey, hosts(current), now, authority)
	case next != nil && now.Sub(next.NotBefore) >= skew+overlap && bytes.Equal(registered, k[keyAuthorities]):
		// The old authority stays until the next rotation, for replicas that have yet to see this.
		out[corev1.TLSCertKey], out[corev1.TLSPrivateKeyKey] = k[keyNextCert], k[keyNextKey]
		delete(out, keyNextCert)
		delete(out, keyNextKey)
	}
	return out, nil
}

// signer is the authority whose key is kept; nil if there is none that is whole and unexpired.
func (k keyring) signer(now time.Time) *tls.Certificate {
	authority, err := tls.X509KeyPair(k[keyAuthorities], k[keyAuthorityKey])
	if err != nil || authority.Leaf.NotAfter.Before(now) {
		return nil
	}
	return &authority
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

// renew makes a certificate, and an authority for it unless there is a signer. Of the earlier authorities only previous may stay.
func (k keyring) renew(id Identity, certKey, keyKey string, names []string, now time.Time, previous *x509.Certificate) error {
	signer, uses := k.signer(now), []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if id.Mutual {
		uses = append(uses, x509.ExtKeyUsageClientAuth)
	}
	if signer == nil {
		authority, err := newAuthority(id.Name+"-ca", now)
		if err != nil {
			return err
		}
		switch signer = &authority; {
		case id.Mutual:
			k[keyAuthorities], k[keyAuthorityKey], err = encode(signer)
		case previous != nil:
			k[keyAuthorities], err = certutil.EncodeCertificates(signer.Leaf, previous)
		default:
			k[keyAuthorities], err = certutil.EncodeCertificates(signer.Leaf)
		}
		if err != nil {
			return err
		}
	}
	pair, err := issue(signer, id.Name, names, now, uses...)
	if err == nil {
		k[certKey], k[keyKey], err = encode(&pair)
	}
	return err
}
