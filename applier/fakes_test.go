package applier_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tare-k8s/tare/test/testenv"
)

// skippingClock runs as the real one does, and can be put forward.
type skippingClock struct {
	clock.RealClock
	ahead atomic.Int64
}

func (c *skippingClock) skip(d time.Duration)            { c.ahead.Add(int64(d)) }
func (c *skippingClock) Now() time.Time                  { return time.Now().Add(time.Duration(c.ahead.Load())) }
func (c *skippingClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func resourceOf(quantity string) *resource.Quantity { return new(resource.MustParse(quantity)) }

// rewritten is a cluster whose discovery replies pass through edit, as if it were another version.
func rewritten(k *testenv.Kube, edit func(*http.Request, string) string) *testenv.Kube {
	other := *k
	other.Config = rest.CopyConfig(k.Config)
	other.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			reply, err := next.RoundTrip(r)
			if err == nil && strings.Count(r.URL.Path, "/") <= 2 {
				body, _ := io.ReadAll(reply.Body)
				_ = reply.Body.Close()
				reply.Body = io.NopCloser(strings.NewReader(edit(r, string(body))))
			}
			return reply, err
		})
	})
	return &other
}

// reconciled counts the passes that a controller has finished, in all of the process's appliers.
func (h *harness) reconciled(controller string) (total float64) {
	families, err := ctrlmetrics.Registry.Gather()
	must(h.t, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == "controller_runtime_reconcile_total" && m.GetLabel()[0].GetValue() == controller {
				total += m.GetCounter().GetValue()
			}
		}
	}
	return total
}

// awaitIdle waits, where nothing is to be written or recorded, until the resizer has
// been through the latest plan and the healer through any kill. A pod's update makes each look again.
func (h *harness) awaitIdle(pod string) {
	h.t.Helper()
	h.awaitCaughtUp()
	resizes, heals := h.reconciled("resize"), h.reconciled("heal")
	testenv.Eventually(h.t, "ten more passes", func() bool {
		h.report(pod, func(s *corev1.PodStatus) { s.Message = time.Now().String() })
		return h.reconciled("resize") > resizes+10 && h.reconciled("heal") > heals+10
	})
}
