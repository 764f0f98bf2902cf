package extender

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/certs"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestRenewalKeepsTheAuthority(t *testing.T) {
	now := time.Now()
	first, err := renew(nil, now)
	check(t, err)
	for name, c := range map[string]struct {
		after                 time.Duration
		damage                string
		newAuthority, newLeaf bool
	}{
		"young":             {after: certs.Lifetime / 2},
		"due":               {after: certs.Lifetime - certs.RenewBefore + time.Hour, newLeaf: true},
		"damaged key":       {damage: corev1.TLSPrivateKeyKey, newLeaf: true},
		"damaged authority": {damage: keyAuthorityKey, newAuthority: true, newLeaf: true},
		"authority run out": {after: certs.AuthorityLifetime + time.Hour, newAuthority: true, newLeaf: true},
	} {
		old := maps.Clone(first)
		delete(old, c.damage)
		next, err := renew(old, now.Add(c.after))
		check(t, err)
		if bytes.Equal(next[keyAuthority], first[keyAuthority]) == c.newAuthority || bytes.Equal(next[corev1.TLSCertKey], first[corev1.TLSCertKey]) == c.newLeaf {
			t.Errorf("%s: want a new authority %t, a new certificate %t", name, c.newAuthority, c.newLeaf)
		}
	}
}

func TestAMountedAuthorityAdmitsOnlyTheExtendersName(t *testing.T) {
	files, err := renew(nil, time.Now())
	check(t, err)
	dir := t.TempDir()
	for file, content := range files {
		check(t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
	}
	keys := &keyring{expiry: detached().metrics.callerExpiry, source: func(context.Context) (map[string][]byte, error) { return readFolder(dir) }}
	check(t, keys.refresh(t.Context()))
	authority, err := tls.X509KeyPair(files[keyAuthority], files[keyAuthorityKey])
	check(t, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{GetConfigForClient: keys.serving})
	check(t, err)
	defer listener.Close()
	for _, caller := range []string{name, "some-pod"} {
		pair, err := certs.Issue(&authority, caller, []string{caller}, time.Now(), x509.ExtKeyUsageClientAuth)
		check(t, err)
		verdict := make(chan error, 1)
		go func() {
			accepted, err := listener.Accept()
			if err == nil {
				defer accepted.Close()
				err = accepted.(*tls.Conn).Handshake()
			}
			verdict <- err
		}()
		connection, err := tls.Dial("tcp", listener.Addr().String(), &tls.Config{RootCAs: keys.current.Load().RootCAs, ServerName: name, Certificates: []tls.Certificate{pair}})
		check(t, err)
		if err := <-verdict; (err == nil) != (caller == name) {
			t.Errorf("%s: %v", caller, err)
		}
		_ = connection.Close()
	}
}

func TestPlainHTTPOnlyOnLoopbackOrWhenAskedFor(t *testing.T) {
	for _, c := range []struct {
		auth, dir, ip string
		want          bool
	}{
		{"auto", "", "127.0.0.1", false}, {"auto", "", "::", true}, {"auto", "", "10.0.0.1", true},
		{"auto", "certs", "127.0.0.1", true}, {"mutual-tls", "", "::1", true}, {"none", "", "::", false},
	} {
		if got := mutual(&config.Extender{Auth: c.auth, CertDir: c.dir}, net.ParseIP(c.ip)); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestAReplicaOnAllAddressesAdvertisesOne(t *testing.T) {
	got, err := advertised(&config.Extender{}, &net.TCPAddr{IP: net.IPv6unspecified, Port: 9876}, testenv.Cluster(t).Config.Host)
	if check(t, err); got != "127.0.0.1:9876" {
		t.Errorf("got %s", got)
	}
}
