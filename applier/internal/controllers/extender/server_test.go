package extender

import (
	"net"
	"testing"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestPlainHTTPOnlyOnLoopbackOrWhenAskedFor(t *testing.T) {
	for _, c := range []struct {
		auth, dir, ip string
		want          bool
	}{
		{"auto", "", "127.0.0.1", false}, {"auto", "", "::", true}, {"auto", "", "10.0.0.1", true},
		{"auto", "certs", "127.0.0.1", true}, {"mutual-tls", "", "::1", true}, {"none", "", "::", false},
	} {
		if got := (&config.Extender{Auth: c.auth, CertDir: c.dir}).Mutual(net.ParseIP(c.ip).IsLoopback()); got != c.want {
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
