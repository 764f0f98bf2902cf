package applier_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier"
	"github.com/tare-k8s/tare/internal/cli/report"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func (h *harness) control(namespace string) *applier.Control {
	c, err := applier.NewControl(h.kube.Config, namespace)
	must(h.t, err)
	return c
}

func TestAPauseStopsResizingAndHealingUntilResumed(t *testing.T) {
	for _, cluster := range []bool{false, true} {
		h := newHarness(t)
		control := h.control(map[bool]string{false: h.name}[cluster])
		before := limited(requests(1000, 100*mi), 0, 200*mi)
		h.pod("web", before)
		h.pod("killed", before)
		must(t, control.SetPaused(t.Context(), true))
		h.oomKill("killed")
		h.publish(h.plan("web", limited(requests(800, 100*mi), 0, 200*mi)))
		stop := h.start()
		h.awaitIdle("killed")
		equal(t, "writes while paused", len(h.written("")), 0)

		must(t, control.SetPaused(t.Context(), false))
		h.awaitSize("web", limited(requests(800, 100*mi), 0, 200*mi))
		h.awaitSize("killed", limited(before, 0, 400*mi))
		stop()
	}
}

func TestRevert(t *testing.T) {
	h := newHarness(t)
	declared := map[string]model.Size{
		"plain":     limited(requests(1000, gi), 0, 2*gi),
		"unlimited": requests(500, gi),
		"crowded":   requests(2000, gi),
		"healed":    limited(requests(100, 100*mi), 0, 200*mi),
	}
	for name, size := range declared {
		h.pod(name, size)
	}
	h.start()
	sized := map[string]model.Size{"plain": limited(requests(300, 400*mi), 0, gi), "unlimited": limited(requests(600, 400*mi), 0, gi), "crowded": requests(100, gi)}
	h.publish(h.plan("plain", sized["plain"]), h.plan("unlimited", sized["unlimited"]), h.plan("crowded", sized["crowded"]))
	h.oomKill("healed")
	sized["healed"] = limited(declared["healed"], 0, 400*mi)
	for name, size := range sized {
		h.awaitSize(name, size)
	}
	h.pod("newcomer", requests(2000, gi))

	const want = `Put back (2):
  plain  app: cpu request 300m → 1, memory request 400Mi → 1Gi, memory limit 1Gi → 2Gi
  unlimited  app: cpu request 600m → 500m, memory request 400Mi → 1Gi, memory limit 1Gi → 16Gi
`
	preview := h.revert(true)
	for name, size := range sized {
		equal(t, name+" after a dry run", h.size(name), size)
	}
	_, paused, _ := h.control("").Paused(t.Context())
	equal(t, "paused by a dry run", strings.Contains(strings.Join(paused, " ")+" ", h.name+" "), false)
	equal(t, "the report", h.revert(false), preview)
	for _, line := range append(strings.Split(want, "\n"),
		"Needs a restart, which gives the pod its declared size (2):",
		"  healed  app: memory limit 400Mi → 200Mi; the memory limit is not lowered to near what is in use",
		"  unlimited  app: memory limit 16Gi → none; Kubernetes can't remove a request or a limit in place",
		"Needs more room (1):",
		"  crowded  its node is too full: the kubelet applies the size once there is room, or a new pod gets it elsewhere",
	) {
		if !strings.Contains(preview, line+"\n") {
			t.Errorf("no line %q in:\n%s", line, preview)
		}
	}
	equal(t, "plain", h.size("plain"), declared["plain"])
	equal(t, "its annotations", len(h.get("plain").Annotations), 0)
	equal(t, "the record of a pod that waits for room", h.hasRecord("crowded"), true)
	if again := h.revert(false); strings.Contains(again, "Put back") {
		t.Errorf("a second revert changed something:\n%s", again)
	}
}

func TestRevertOfANamespaceCountsTheRoomThatOthersTake(t *testing.T) {
	h := newHarness(t)
	h.pod("web", requests(2000, gi))
	stop := h.start()
	h.publish(h.plan("web", requests(100, gi)))
	h.awaitSize("web", requests(100, gi))
	stop()

	revert := func(cfg *rest.Config) string {
		control, err := applier.NewControl(cfg, h.name)
		must(t, err)
		actions, err := control.Revert(t.Context(), &h.config, true)
		must(t, err)
		return report.Reverted(actions, true)
	}
	const crowded = "Needs more room (1):"
	equal(t, "crowded when alone", strings.Contains(revert(h.kube.Config), crowded), false)

	neighbour := h.podSpec("neighbour", requests(3000, gi))
	neighbour.Namespace = h.name + "-other"
	h.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: neighbour.Namespace}})
	h.create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: neighbour.Namespace, Name: "default"}})
	h.create(neighbour)
	equal(t, "crowded beside a neighbour", strings.Contains(revert(h.kube.Config), crowded), true)

	// A user who may not list the pods of other namespaces.
	confined := rest.CopyConfig(h.kube.Config)
	confined.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.URL.Path == "/api/v1/pods" {
				r = r.Clone(r.Context())
				r.Header.Set("Impersonate-User", "confined")
			}
			return next.RoundTrip(r)
		})
	})
	got := revert(confined)
	equal(t, "put back by a confined user", strings.Contains(got, "Would be put back (1):"), true)
	equal(t, "crowded for a confined user", strings.Contains(got, crowded), false)
}

func TestRevertListsPodsOnceAndUndoesAllThatOneCarries(t *testing.T) {
	h := newTimed(t, night)
	h.pod("web", requests(1000, gi), fat, func(pod *corev1.Pod) { pod.Labels = map[string]string{"qos": "timed"} })
	before := h.get("web")
	stop := h.start()
	h.awaitAction("web", "qos applied qos_active")
	h.publish(h.plan("web", requests(800, gi)))
	h.awaitSize("web", requests(800, gi))
	stop()
	cost := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"3",%q:"3"}}}`, corev1.PodDeletionCost, model.KeyDeletionCost)
	must(t, h.kube.Client.Patch(t.Context(), h.get("web"), client.RawPatch(types.MergePatchType, cost)))

	lists, counting := 0, rest.CopyConfig(h.kube.Config)
	counting.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, h.name+"/pods") {
				lists++
			}
			return next.RoundTrip(r)
		})
	})
	control, err := applier.NewControl(counting, h.name)
	must(t, err)
	_, err = control.Revert(t.Context(), &h.config, false)
	must(t, err)
	equal(t, "lists of its pods", lists, 1)
	unchanged(t, "spec", h.get("web").Spec, before.Spec)
	unchanged(t, "annotations", h.get("web").Annotations, before.Annotations)
}

func TestSwitchingAWorkloadOffRestoresItsPods(t *testing.T) {
	h := newHarness(t)
	set := &appsv1.StatefulSet{ObjectMeta: h.meta("db"), Spec: appsv1.StatefulSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"a": "b"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
		},
	}}
	h.create(set)
	h.pod("db-0", requests(1000, gi), ownedBy("StatefulSet", "db"))
	h.pod("other", requests(1000, gi))
	h.publish(h.plan("db-0", requests(300, gi)), h.plan("other", requests(300, gi)))
	h.start()
	h.awaitSize("db-0", requests(300, gi))
	h.awaitSize("other", requests(300, gi))

	before := set.DeepCopy()
	set.Annotations = map[string]string{model.KeyMode: "off"}
	must(t, h.kube.Client.Patch(t.Context(), set, client.MergeFrom(before)))
	h.awaitSize("db-0", requests(1000, gi))
	h.awaitAction("db-0", "revert applied mode_off")
	testenv.Eventually(t, "the annotations to go", func() bool { return len(h.get("db-0").Annotations) == 0 })
	equal(t, "another workload", h.size("other"), requests(300, gi))
}

func TestOnceSwitchedOffAPodsSizeIsItsOwnersAgain(t *testing.T) {
	h := newHarness(t)
	h.pod("web", requests(500, gi))
	h.publish(h.plan("web", limited(requests(300, gi), 0, 2*gi)))
	h.start()
	h.awaitSize("web", limited(requests(300, gi), 0, 2*gi))
	must(t, h.kube.Client.Patch(t.Context(), h.get("web"), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"tare.sh/mode":"off"}}}`))))
	h.awaitAction("web", "revert skipped needs_restart")

	byHand := client.RawPatch(types.StrategicMergePatchType, []byte(`{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"2"}}}]}}`))
	must(t, h.kube.Client.SubResource("resize").Patch(t.Context(), h.get("web"), byHand))
	h.awaitCaughtUp()
	passes := h.reconciled("revert")
	// A pod that has been restored is looked at only when it changes.
	testenv.Eventually(t, "five more passes", func() bool {
		touch := fmt.Appendf(nil, `{"metadata":{"labels":{"pass":"%v"}}}`, h.reconciled("revert"))
		must(t, h.kube.Client.Patch(t.Context(), h.get("web"), client.RawPatch(types.MergePatchType, touch)))
		return h.reconciled("revert") > passes+5
	})
	equal(t, "CPU", h.size("web").Requests.CPU, 2000)
}

func TestAPodWhoseOwnerMayNotBeReadIsLeftAlone(t *testing.T) {
	h := newHarness(t)
	h.pod("hidden", requests(1000, gi), ownedBy("ControllerRevision", "x"))
	h.pod("sure", requests(1000, gi), ownedBy("ControllerRevision", "x"), annotated(model.KeyMode, "apply"))
	h.publish(h.plan("hidden", requests(800, gi)), h.plan("sure", requests(800, gi)))
	restricted := *h.kube
	restricted.Config = rest.CopyConfig(h.kube.Config)
	restricted.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r = r.Clone(r.Context()); strings.Contains(r.URL.Path, "controllerrevisions") {
				r.Header.Set("Impersonate-User", "nobody")
			}
			return next.RoundTrip(r)
		})
	})
	h.kube = &restricted
	h.start()
	h.awaitAction("hidden", "resize skipped owner_unread")
	h.awaitSize("sure", requests(800, gi))
	equal(t, "size", h.size("hidden"), requests(1000, gi))
}

func TestRevertRestartsWhatItsNamespaceOrWorkloadAllows(t *testing.T) {
	h := newCrowded(t, "8")
	h.config.Sizing.Evict = false
	h.add("web", func(pod *corev1.Pod) {
		pod.Spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: corev1.ResourceMemory, RestartPolicy: corev1.RestartContainer}}
	})
	allow := func(object client.Object, value string) {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, model.KeyAllowRestart, value)
		must(t, h.kube.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, patch)))
	}
	namespace, owner := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: h.name}}, &appsv1.ReplicaSet{ObjectMeta: h.meta("web")}
	allow(namespace, "true")
	h.publish(h.plan("web", requests(500, 800*mi)))
	stop := h.start()
	h.awaitSize("web", requests(500, 800*mi))
	stop()

	equal(t, "allowed by the namespace", strings.Contains(h.revert(true), "Put back (1)"), true)
	allow(owner, "false")
	equal(t, "forbidden by the owner", strings.Contains(h.revert(true), "Needs a restart"), true)
	allow(namespace, "false")
	allow(owner, "true")
	h.revert(false)
	equal(t, "size", h.size("web"), requests(500, gi))
}
