package applier_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tare-k8s/tare/test/testenv"
)

// stopDuring starts an applier, calls cause, and stops the applier at a moment when the API server has
// carried out a chosen request, and the reply is still on its way.
func (h *harness) stopDuring(chosen func(*http.Request) bool, cause func()) {
	h.t.Helper()
	stopped, release := context.WithCancel(h.t.Context())
	defer release()
	held, hold := context.WithCancel(h.t.Context())
	defer hold()
	powered{h}.intercept(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		reply, err := next.RoundTrip(r)
		if err != nil || reply.StatusCode >= http.StatusBadRequest || !chosen(r) {
			return reply, err
		}
		hold()
		<-stopped.Done()
		// The stop reaches contexts one by one. This gives a wrong cancellation time to show; no pass depends on it.
		select {
		case <-r.Context().Done():
			_ = reply.Body.Close()
			return nil, r.Context().Err()
		case <-time.After(100 * time.Millisecond):
			return reply, nil
		}
	})
	stop := h.start()
	// The manager ends this runnable's context together with the reconcilers'.
	watching := make(chan struct{})
	for a := range h.running {
		must(h.t, a.Manager().Add(manager.RunnableFunc(func(ctx context.Context) error {
			close(watching)
			<-ctx.Done()
			release()
			return nil
		})))
	}
	<-watching
	cause()
	testenv.Eventually(h.t, "the request", func() bool { return held.Err() != nil })
	stop()
}

func TestAResizeUnderWayAtAStopIsRecordedAsApplied(t *testing.T) {
	h := newHarness(t)
	h.pod("web", requests(1000, gi))
	h.stopDuring(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/web/resize") }, func() {
		h.publish(h.plan("web", requests(800, gi)))
	})
	equal(t, "size", h.size("web"), requests(800, gi))
	equal(t, "actions", strings.Join(h.actions("web"), ","), "resize applied ok")
}

func TestAnEvictionUnderWayAtAStopIsRecordedAsApplied(t *testing.T) {
	h := newCrowded(t, "8")
	h.add("web")
	// The first request to that path is the dry run.
	h.stopDuring(func(r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/web/eviction") && len(h.written("web/eviction 201")) == 1
	}, func() { h.publishRun(h.shortage(1, "web")) })
	equal(t, "evicted", h.evicted(), "web")
	equal(t, "actions", strings.Join(h.actions("web"), ","), "evict applied node_full")
}
