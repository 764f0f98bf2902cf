package applier_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/controllers/admit"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// reviewOf is the body that the API server posts for a pod.
func reviewOf(t testing.TB, pod *corev1.Pod) []byte {
	body, err := json.Marshal(admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		UID: "review", Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Namespace: pod.Namespace,
		Operation: admissionv1.Create, Object: runtime.RawExtension{Object: pod},
	}})
	must(t, err)
	return body
}

// patchFrom posts a review in process, and fails unless it is allowed.
func patchFrom(t testing.TB, handler http.Handler, body []byte) string {
	t.Helper()
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)))
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(reply.Body.Bytes(), &review); err != nil || !review.Response.Allowed {
		t.Errorf("not allowed: %s", reply.Body)
		return ""
	}
	return string(review.Response.Patch)
}

func TestAdmissionWhileTareIsDownOrHung(t *testing.T) {
	h := newHooked(t)
	h.serve()()
	equal(t, "sized while down", h.probe(), false)

	// The kernel accepts connections, and nothing ever answers.
	hung, err := net.Listen("tcp", h.config.Applier.Webhook.Listen)
	must(t, err)
	defer hung.Close()
	equal(t, "sized while hung", h.probe(), false)
}

func TestAdmissionWhileTheDatabaseIsDown(t *testing.T) {
	h := newHooked(t)
	stop := h.serve(h.row("app", weekOf(200, 300*mi)))
	h.store.Close()
	h.create(h.newPod(asDeclared))
	equal(t, "size from memory", h.size("web"), asAdmitted)

	stop()
	h.start()
	equal(t, "sized by a replica that never had a plan", h.probe(), false)
}

func TestAdmissionChangesNothingUnlessApplying(t *testing.T) {
	h := newHooked(t)
	h.serve()
	annotate := func(namespace, key, value string) {
		patch := fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, key, value)
		must(t, h.kube.Client.Patch(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, client.RawPatch(types.MergePatchType, []byte(patch))))
	}
	for _, c := range []struct{ namespace, key, value string }{
		{h.name, model.KeyMode, `"recommend"`},
		{h.name, model.KeyMode, `"off"`},
		{h.name, model.KeyPaused, `"true"`},
		{metav1.NamespaceSystem, model.KeyClusterPaused, `"true"`},
	} {
		func() {
			annotate(c.namespace, c.key, c.value)
			defer annotate(c.namespace, c.key, "null")
			h.awaitProbe(false)
		}()
		h.awaitProbe(true)
	}
}

func TestAdmissionAllowsWhatItCannotOrMayNotSize(t *testing.T) {
	h := newHooked(t)
	var rows []model.Recommendation
	for _, namespace := range []string{h.name, h.config.Applier.Namespace, metav1.NamespaceSystem} {
		rows = append(rows, h.row("app", weekOf(200, 300*mi)))
		rows[len(rows)-1].Workload.Namespace = namespace
	}
	h.publishRun(model.Decisions{Workloads: rows})
	s, _, run := bareWebhook(t, h.kube.Config, &h.config, h.store, h.store)
	handler := admit.NewHandler(s)
	in := func(namespace string) []byte {
		return reviewOf(t, h.newPod(asDeclared, annotated(model.KeyMode, "apply"), func(p *corev1.Pod) { p.Namespace = namespace }))
	}
	good := in(h.name)
	equal(t, "patch before the caches are filled", patchFrom(t, handler, good), "")
	run()
	equal(t, "a sound review is patched", patchFrom(t, handler, good) != "", true)

	for name, body := range map[string][]byte{
		"an update":         bytes.Replace(good, []byte("CREATE"), []byte("UPDATE"), 1),
		"another kind":      bytes.Replace(good, []byte(`"Pod"`), []byte(`"Node"`), 1),
		"a mirror pod":      reviewOf(t, h.newPod(asDeclared, annotated(corev1.MirrorPodAnnotationKey, "x"))),
		"own namespace":     in(h.config.Applier.Namespace),
		"kube-system":       in(metav1.NamespaceSystem),
		"unknown namespace": in("absent"),
	} {
		equal(t, "patch for "+name, patchFrom(t, handler, body), "")
	}
	broken := *s
	broken.Plans = nil
	equal(t, "patch after a panic", patchFrom(t, admit.NewHandler(&broken), good), "")
}

func TestAdmissionOfAnUncachedOwner(t *testing.T) {
	h := newHooked(t)
	cached := h.newPod(asDeclared, h.replicaSetOf("shop"))
	h.publishRun(model.Decisions{Workloads: []model.Recommendation{h.deploymentRow("shop"), h.deploymentRow("new")}})
	var calls atomic.Int32
	var hang atomic.Bool
	access := rest.CopyConfig(h.kube.Config)
	access.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.Contains(r.URL.Path, "/"+h.name+"/") {
				if calls.Add(1); hang.Load() {
					<-r.Context().Done()
				}
			}
			// The caches of owners never learn of the test's later objects.
			if query := r.URL.Query(); strings.HasPrefix(r.URL.Path, "/apis/apps/v1/") && !strings.Contains(r.URL.Path, "/namespaces/") {
				query.Set("fieldSelector", "metadata.name!=shop-1,metadata.name!=new-1,metadata.name!=new")
				r.URL.RawQuery = query.Encode()
			}
			return next.RoundTrip(r)
		})
	})
	s, _, run := bareWebhook(t, access, &h.config, h.store, h.store)
	run()
	handler := admit.NewHandler(s)
	sized := func(pod *corev1.Pod) bool {
		calls.Store(0)
		patch := patchFrom(t, handler, reviewOf(t, pod))
		if calls.Load() > 1 {
			t.Fatalf("%d API calls for one pod", calls.Load())
		}
		return patch != ""
	}
	// On a busy machine the call can miss its 200 ms.
	testenv.Eventually(t, "a new ReplicaSet of a known Deployment to be sized", func() bool { return sized(cached) })
	equal(t, "sized with two owners to ask for", sized(h.newPod(asDeclared, h.replicaSetOf("new"))), false)
	hang.Store(true)
	equal(t, "sized while the API server hangs", sized(cached), false)
}
