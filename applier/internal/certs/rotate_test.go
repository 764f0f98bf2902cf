package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var mutual = Identity{Name: "tare-extender", Host: "tare-extender", Mutual: true}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Other programs mount the Secrets, and earlier releases read them.
func TestASecretHasTheKeysOfTheFirstRelease(t *testing.T) {
	for id, want := range map[Identity]string{
		mutual: "ca.crt ca.key tls.crt tls.key",
		{Name: "tare-webhook", Host: "tare.tare.svc"}: "ca.crt tls.crt tls.key",
	} {
		keys, err := keyring(nil).rotate(id, time.Now(), nil)
		check(t, err)
		if got := strings.Join(slices.Sorted(maps.Keys(keys)), " "); got != want {
			t.Errorf("%s has %s, want %s", id.Name, got, want)
		}
	}
}

func TestRenewalKeepsTheAuthority(t *testing.T) {
	now := time.Now()
	first, err := keyring(nil).rotate(mutual, now, nil)
	check(t, err)
	for name, c := range map[string]struct {
		after                 time.Duration
		damage                string
		newAuthority, newLeaf bool
	}{
		"young":             {after: lifetime / 2},
		"due":               {after: lifetime - renewBefore + time.Hour, newLeaf: true},
		"damaged key":       {damage: corev1.TLSPrivateKeyKey, newLeaf: true},
		"damaged authority": {damage: keyAuthorityKey, newAuthority: true, newLeaf: true},
		"authority run out": {after: authorityLifetime + time.Hour, newAuthority: true, newLeaf: true},
	} {
		old := maps.Clone(first)
		delete(old, c.damage)
		next, err := old.rotate(mutual, now.Add(c.after), nil)
		check(t, err)
		if bytes.Equal(next[keyAuthorities], first[keyAuthorities]) == c.newAuthority || bytes.Equal(next[corev1.TLSCertKey], first[corev1.TLSCertKey]) == c.newLeaf {
			t.Errorf("%s: want a new authority %t, a new certificate %t", name, c.newAuthority, c.newLeaf)
		}
	}
}

func TestAMountedAuthorityAdmitsOnlyTheExtendersName(t *testing.T) {
	files, err := keyring(nil).rotate(mutual, time.Now(), nil)
	check(t, err)
	dir := t.TempDir()
	for file, content := range files {
		check(t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
	}
	keys := &Rotator{Identity: mutual, Dir: dir, OnPeer: func(*x509.Certificate) {}}
	_, err = keys.Refresh(t.Context(), nil)
	check(t, err)
	authority, err := tls.X509KeyPair(files[keyAuthorities], files[keyAuthorityKey])
	check(t, err)
	plain, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	listener := keys.Secure(plain)
	defer listener.Close()
	for _, caller := range []string{mutual.Host, "some-pod"} {
		pair, err := issue(&authority, caller, []string{caller}, time.Now(), x509.ExtKeyUsageClientAuth)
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
		connection, err := tls.Dial("tcp", listener.Addr().String(), &tls.Config{RootCAs: keys.Config().RootCAs, ServerName: mutual.Host, Certificates: []tls.Certificate{pair}})
		check(t, err)
		if err := <-verdict; (err == nil) != (caller == mutual.Host) {
			t.Errorf("%s: %v", caller, err)
		}
		_ = connection.Close()
	}
}
