package applier

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// leaseDuration is how long the others wait, after the last renewal that they saw, before they take the Lease.
	leaseDuration = 15 * time.Second
	// leaseMargin is for a request to reach the API server.
	leaseMargin = 2 * time.Second
)

var errLeaseLapsed = errors.New("not sent: the Lease " + leaseName + " was not renewed in time, so another applier may hold it")

// fence stops the writes of a leader whose Lease may have run out, as after a freeze.
// Leader election alone lets it work on until its renewals have failed for 10 seconds.
type fence struct {
	now func() time.Time
	// renewed is when the last renewal that succeeded was sent; nil for a replica that has never led.
	renewed atomic.Pointer[time.Time]
}

// fenced returns access whose clients all share one fence.
func fenced(access *rest.Config, now func() time.Time) *rest.Config {
	f := &fence{now: now}
	access = rest.CopyConfig(access)
	access.Wrap(func(next http.RoundTripper) http.RoundTripper { return fencedTransport{f, next} })
	return access
}

func (f *fence) lapsed() bool {
	renewed, now := f.renewed.Load(), f.now()
	// The monotonic clock stands still while a machine is suspended, and the wall clock can be set back.
	return renewed != nil && max(now.Sub(*renewed), now.Round(0).Sub(*renewed)) > leaseDuration-leaseMargin
}

type fencedTransport struct {
	*fence
	next http.RoundTripper
}

func (t fencedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/leases/"+leaseName) {
		sent := t.now()
		reply, err := t.next.RoundTrip(r)
		if err == nil && reply.StatusCode == http.StatusOK {
			t.renewed.Store(&sent)
		}
		return reply, err
	}
	if r.Method != http.MethodGet && t.lapsed() {
		if r.Body != nil {
			_ = r.Body.Close() // The contract of RoundTrip.
		}
		return nil, errLeaseLapsed
	}
	return t.next.RoundTrip(r)
}

// WrappedRoundTripper lets client-go reach the transport, to close idle connections.
func (t fencedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
