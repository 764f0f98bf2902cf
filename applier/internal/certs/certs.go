// Package certs makes the certificates of the webhook and the extender, and keeps them
// in a Secret that all replicas share. When one is renewed is each server's own rule.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	// Lifetime is that of a certificate, and AuthorityLifetime that of what signs it.
	Lifetime = 365 * 24 * time.Hour
	// AuthorityLifetime is long, since a new authority has to reach every caller.
	AuthorityLifetime = 20 * Lifetime
	// RenewBefore is how long before its end a certificate is due.
	RenewBefore = Lifetime / 3
	// Skew is how far a certificate is backdated, for a peer whose clock is behind.
	Skew = time.Hour
)

// NewAuthority makes one that signs itself.
func NewAuthority(name string, now time.Time) (tls.Certificate, error) {
	return sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-Skew), NotAfter: now.Add(AuthorityLifetime),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

// Issue makes a certificate for hosts, which are DNS names or IP addresses.
func Issue(authority *tls.Certificate, name string, hosts []string, now time.Time, uses ...x509.ExtKeyUsage) (tls.Certificate, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-Skew), NotAfter: now.Add(Lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: uses,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, authority)
}

func sign(template *x509.Certificate, authority *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(raw)
	return tls.Certificate{Certificate: [][]byte{raw}, PrivateKey: key, Leaf: leaf}, err
}

// Encode is the reverse of tls.X509KeyPair.
func Encode(pair *tls.Certificate) (certPEM, keyPEM []byte, err error) {
	if certPEM, err = certutil.EncodeCertificates(pair.Leaf); err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(pair.PrivateKey)
	return certPEM, keyPEM, err
}
