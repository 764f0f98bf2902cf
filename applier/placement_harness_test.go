package applier_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/applier"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// placing is a harness with placement on, and the nodes "fixed", "spot" and "other", each with that value of the label "pool".
type placing struct {
	*harness
	policies client.Client
}

func newPlacing(h *harness) placing {
	scheme := runtime.NewScheme()
	must(h.t, scheduling.AddToScheme(scheme))
	policies, err := client.New(h.kube.Config, client.Options{Scheme: scheme})
	must(h.t, err)
	p := placing{h, policies}
	p.install()
	h.config.Placement.Enabled = true
	for _, pool := range []string{"fixed", "spot", "other"} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: p.nodeOf(pool), Labels: map[string]string{"pool": pool}}}
		h.create(node)
		h.t.Cleanup(func() { must(h.t, h.kube.Client.Delete(context.Background(), node)) })
	}
	h.t.Cleanup(func() {
		must(h.t, policies.DeleteAllOf(context.Background(), &scheduling.ResourcePolicy{}, client.InNamespace(h.name)))
	})
	return p
}

func (p placing) install() {
	testenv.InstallCRDs(p.t, p.kube)
	testenv.Eventually(p.t, "ResourcePolicies to be served", func() bool {
		return p.policies.List(p.t.Context(), &scheduling.ResourcePolicyList{}) == nil
	})
}

// observe runs an applier that has metrics, and counts its requests about ResourcePolicies.
func (p placing) observe() (metrics *prometheus.Registry, requests *atomic.Int32, stop func()) {
	metrics, requests = prometheus.NewRegistry(), &atomic.Int32{}
	access := rest.CopyConfig(p.kube.Config)
	access.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.Contains(r.URL.Path, "resourcepolicies") {
				requests.Add(1)
			}
			return next.RoundTrip(r)
		})
	})
	a, err := applier.New(p.t.Context(), applier.Options{
		Config: new(p.config), Kube: access, Namespace: p.name, Store: p.store, Clock: &p.clock, Log: slog.New(slog.DiscardHandler), Metrics: metrics,
	})
	must(p.t, err)
	return metrics, requests, p.background(a.Run)
}

func (p placing) nodeOf(pool string) string { return p.name + "-" + pool }

func poolUnit(pool string, priority int32, maxCount *int32) scheduling.Unit {
	return scheduling.Unit{Name: pool, Priority: &priority, MaxCount: maxCount, NodeSelector: metav1.LabelSelector{MatchLabels: map[string]string{"pool": pool}}}
}

// policy creates one for the pods labelled app=web.
func (p placing) policy(name, strategy string, units ...scheduling.Unit) *scheduling.ResourcePolicy {
	p.t.Helper()
	policy := &scheduling.ResourcePolicy{ObjectMeta: p.meta(name), Spec: scheduling.ResourcePolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}, Strategy: strategy, Units: units,
	}}
	must(p.t, p.policies.Create(p.t.Context(), policy))
	return policy
}

func ofWeb(pod *corev1.Pod) { metav1.SetMetaDataLabel(&pod.ObjectMeta, "app", "web") }

// web creates a pod that the policies select, on the node of a pool.
func (p placing) web(name, pool string, changes ...func(*corev1.Pod)) {
	p.t.Helper()
	p.create(p.podSpec(name, model.Size{}, append(changes, ofWeb, func(pod *corev1.Pod) { pod.Spec.NodeName = p.nodeOf(pool) })...))
}

func (p placing) merge(c client.Client, object client.Object, patch string) {
	p.t.Helper()
	must(p.t, c.Patch(p.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

// annotations maps each pod that has an annotation to its value.
func (p placing) annotations(key string) map[string]string {
	var pods corev1.PodList
	must(p.t, p.kube.Client.List(p.t.Context(), &pods, client.InNamespace(p.name)))
	values := map[string]string{}
	for _, pod := range pods.Items {
		if value, ok := pod.Annotations[key]; ok {
			values[pod.Name] = value
		}
	}
	return values
}

// awaitAnnotations takes "pod=value" for every pod that should have the annotation.
func (p placing) awaitAnnotations(key, pairs string) {
	p.t.Helper()
	want := map[string]string{}
	for pair := range strings.FieldsSeq(pairs) {
		pod, value, _ := strings.Cut(pair, "=")
		want[pod] = value
	}
	testenv.Eventually(p.t, key+" to be "+pairs, func() bool { return maps.Equal(p.annotations(key), want) })
}

func (p placing) awaitCosts(pairs string) {
	p.t.Helper()
	p.awaitAnnotations(corev1.PodDeletionCost, pairs)
}

// awaitStatus takes the summary, the numbers outside and over, and the conditions that are true.
func (p placing) awaitStatus(name, want string) (policy scheduling.ResourcePolicy) {
	p.t.Helper()
	testenv.Eventually(p.t, name+" to have the status "+want, func() bool {
		policy = scheduling.ResourcePolicy{}
		must(p.t, p.policies.Get(p.t.Context(), client.ObjectKey{Namespace: p.name, Name: name}, &policy))
		s := policy.Status
		got := fmt.Sprintf("[%s] outside=%d over=%d", s.Summary, s.Outside, s.OverLimit)
		for _, kind := range []string{scheduling.ConditionValid, scheduling.ConditionConflicting, scheduling.ConditionViolated} {
			if meta.IsStatusConditionTrue(s.Conditions, kind) {
				got += " " + kind
			}
		}
		return s.ObservedGeneration == policy.Generation && got == want
	})
	return policy
}

func conditionMessage(t *testing.T, policy scheduling.ResourcePolicy, kind string) string {
	t.Helper()
	condition := meta.FindStatusCondition(policy.Status.Conditions, kind)
	equal(t, kind+"'s generation", condition.ObservedGeneration, policy.Generation)
	return condition.Message
}
