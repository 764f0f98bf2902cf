package applier_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/controllers/power"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// What a node looks like: its label, then each twin's profile, CPU cap and class.
const (
	atFullPower = "performance: performance 100 performance"
	draining    = "draining-performance: performance 100 draining"
	capped      = "eco: eco 60 eco"
	untouched   = ":"
)

// powered is a harness with power on. Its guard is so long that only the test's clock ends it.
type powered struct{ *harness }

func newPowered(t *testing.T) powered {
	h := powered{newHarness(t)}
	testenv.InstallCRDs(t, h.kube)
	cfg := &h.config.Power
	cfg.Enabled, cfg.Selector, cfg.Guard, cfg.Interval = true, labels.SelectorFromSet(labels.Set{"pool": h.name}), 5*time.Minute, 5*time.Minute
	h.patchNode(`{"metadata":{"labels":{"pool":%q}}}`, h.name)
	admin := h.kube.Client
	t.Cleanup(func() {
		_, err := power.Undo(context.Background(), admin)
		must(t, err)
		must(t, admin.DeleteAllOf(context.Background(), &v1alpha1.NodeTwin{}))
	})
	return h
}

func (h powered) patchNode(format string, value string) {
	h.t.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, value))
	must(h.t, h.kube.Client.Patch(h.t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.name}}, patch))
}

func (h powered) planAs(profile model.Profile) {
	h.publishRun(model.Decisions{Power: []model.PowerPlan{{
		Node: h.name, Profile: profile, Policy: "queue_aware_v1", Reason: "planned",
		Hardware: model.Hardware{CPU: model.Devices{Count: 2, MaxWatts: 250}, Cores: 96}, Draw: &model.Draw{At: h.clock.Now(), Watts: 150},
	}}})
}

func (h powered) twins() []v1alpha1.NodeTwin {
	var list v1alpha1.NodeTwinList
	must(h.t, h.kube.Client.List(h.t.Context(), &list, client.MatchingFields{v1alpha1.NodeNameField: h.name}))
	return list.Items
}

func (h powered) node() *corev1.Node { return loaded{harness: h.harness}.node(h.name) }

func (h powered) look() string {
	look := h.node().Labels[h.config.Power.ProfileLabel] + ":"
	for _, twin := range h.twins() {
		percent := 0.0
		if cpu := twin.Spec.CPU; cpu != nil && cpu.PackagePowerCapPctOfMax != nil {
			percent = *cpu.PackagePowerCapPctOfMax
		}
		look += fmt.Sprintf(" %s %g %s", twin.Spec.Profile, percent, twin.Status.SchedulableClass)
	}
	return look
}

// await waits for the node to look so, and for that to last.
func (h powered) await(want string) {
	h.t.Helper()
	testenv.Eventually(h.t, "the node to be "+want, func() bool { return h.look() == want })
	h.awaitPolls("power")
	equal(h.t, "the node", h.look(), want)
}

// downgrade takes the node through the guard to eco.
func (h powered) downgrade() {
	h.t.Helper()
	h.planAs(model.ProfileEco)
	h.await(draining)
	h.clock.skip(h.config.Power.Guard)
	h.await(capped)
}

func (h powered) sensitivePod(name string) {
	h.pod(name, requests(100, 100*mi), annotated(model.KeyWorkloadClass, "performance"))
}

func (h powered) remove(pod string) {
	must(h.t, h.kube.Client.Delete(h.t.Context(), h.get(pod), client.GracePeriodSeconds(0)))
}

// intercept puts a transport before the API server, for the appliers that start from now on.
func (h powered) intercept(f func(*http.Request, http.RoundTripper) (*http.Response, error)) {
	other := *h.kube
	other.Config = rest.CopyConfig(other.Config)
	other.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) { return f(r, next) })
	})
	h.kube = &other
}

// clearPods removes the pods that earlier tests left, since a revert of the whole cluster works on them too.
func (h powered) clearPods() { h.deletePods(func(string) bool { return true }) }
