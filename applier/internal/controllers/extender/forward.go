package extender

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tare-k8s/tare/applier/internal/certs"
	"github.com/tare-k8s/tare/internal/config"
)

const (
	// headerForwarded stops a request after one hop.
	headerForwarded = "Tare-Forwarded"
	// forwardTimeout leaves time to refuse within the scheduler's 5 s.
	forwardTimeout = 4 * time.Second
	// dialTimeout is short, as every pod waits behind one that is sent to a leader whose node has gone.
	dialTimeout = 500 * time.Millisecond
)

// forwarder passes a request on to the leader, so that one Service can lead to all replicas.
type forwarder struct {
	ledger *ledger
	client *http.Client
	scheme string
	// address is the one that last answered.
	address atomic.Pointer[string]
}

// newForwarder takes nil for plain HTTP.
func newForwarder(l *ledger, keys *certs.Rotator) *forwarder {
	dialer := &net.Dialer{Timeout: dialTimeout}
	transport := &http.Transport{DialContext: dialer.DialContext, IdleConnTimeout: time.Minute}
	f := &forwarder{ledger: l, client: &http.Client{Transport: transport}, scheme: "http"}
	if keys != nil {
		f.scheme = "https"
		transport.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			return (&tls.Dialer{NetDialer: dialer, Config: keys.Config()}).DialContext(ctx, network, address)
		}
	}
	return f
}

func (f *forwarder) forward(ctx context.Context, verb string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, forwardTimeout)
	defer cancel()
	if known := f.address.Load(); known != nil {
		if reply, err := f.post(ctx, *known, verb, body); err == nil {
			return reply, nil
		}
		f.address.Store(nil)
	}
	object, err := f.ledger.read(ctx)
	if err != nil {
		return nil, err
	}
	address := object.Data[keyLeader]
	if address == "" || address == f.ledger.self {
		return nil, errNotLeading
	}
	reply, err := f.post(ctx, address, verb, body)
	if err != nil {
		return nil, fmt.Errorf("ask the leader: %w", err)
	}
	f.address.Store(&address)
	return reply, nil
}

func (f *forwarder) post(ctx context.Context, address, verb string, body []byte) ([]byte, error) {
	target := url.URL{Scheme: f.scheme, Host: address, Path: verb}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set(headerForwarded, "true")
	reply, err := f.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", address, reply.Status)
	}
	// A refusal repeats each node's name, with a sentence.
	return io.ReadAll(io.LimitReader(reply.Body, 4*mostBytes))
}

// advertised is the address at which other replicas reach this one.
func advertised(cfg *config.Extender, listening *net.TCPAddr, apiServer string) (string, error) {
	if cfg.Advertise != "" || !listening.IP.IsUnspecified() {
		return cmp.Or(cfg.Advertise, listening.String()), nil
	}
	if !strings.Contains(apiServer, "://") {
		apiServer = "https://" + apiServer
	}
	server, err := url.Parse(apiServer)
	if err != nil {
		return "", err
	}
	// This sends nothing, and only has the kernel choose a route. In a pod, that gives the pod's IP.
	route, err := net.Dial("udp", net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443")))
	if err != nil {
		return "", err
	}
	defer route.Close()
	return (&net.TCPAddr{IP: route.LocalAddr().(*net.UDPAddr).IP, Port: listening.Port}).String(), nil
}
