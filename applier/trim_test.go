package applier_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

const manifest = `{"as":"applied"}`

// fat adds what the caches trim. The manifest is the only annotation, so that a patch could take all of them for gone.
func fat(pod *corev1.Pod) {
	pod.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: manifest}
	pod.Spec.Volumes = []corev1.Volume{{Name: "scratch"}}
	app := &pod.Spec.Containers[0]
	app.Args, app.Env = []string{"serve"}, []corev1.EnvVar{{Name: "GREETING", Value: "hello"}}
	app.VolumeMounts = []corev1.VolumeMount{{Name: "scratch", MountPath: "/tmp"}}
	app.LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(80)}}}
}

func unchanged[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-before +after):\n%s", what, diff)
	}
}

func TestATrimmedPodIsResizedAndRestoredWithNothingLost(t *testing.T) {
	h := newHarness(t)
	for _, name := range []string{"db-0", "db-1"} {
		h.pod(name, requests(1000, gi), fat, ownedBy("StatefulSet", "db"))
	}
	before, sibling := h.get("db-0"), h.get("db-1")
	h.start()
	h.publish(h.plan("db-0", requests(1500, gi)))
	h.awaitSize("db-0", requests(1500, gi))
	h.awaitCaughtUp()
	for a := range h.running {
		var cached corev1.Pod
		c := a.Manager().GetClient()
		must(t, c.Get(t.Context(), client.ObjectKeyFromObject(sibling), &cached))
		equal(t, "cached variables", len(cached.Spec.Containers[0].Env), 0)
		unchanged(t, "the sibling's cached size", cached.Spec.Containers[0].Resources, sibling.Spec.Containers[0].Resources)
		err := c.Update(t.Context(), cached.DeepCopy())
		equal(t, "an update is refused", err != nil && strings.Contains(err.Error(), "trimmed"), true)
	}

	off := client.RawPatch(client.Merge.Type(), []byte(`{"metadata":{"labels":{"`+model.KeyMode+`":"off"}}}`))
	must(t, h.kube.Client.Patch(t.Context(), before.DeepCopy(), off))
	testenv.Eventually(t, "Tare's annotations to go", func() bool { return h.get("db-0").Annotations[model.KeyOriginalResources] == "" })
	after := h.get("db-0")
	unchanged(t, "spec", after.Spec, before.Spec)
	unchanged(t, "annotations", after.Annotations, before.Annotations)
	unchanged(t, "owners", after.OwnerReferences, before.OwnerReferences)
}

func TestATrimmedNodeIsLabelledAndRestoredWithNothingLost(t *testing.T) {
	h := newPowered(t)
	h.patchNode(`{"metadata":{"labels":{%q:"theirs"}}}`, model.KeyPowerProfile)
	h.patchNode(`{"metadata":{"annotations":{"`+corev1.LastAppliedConfigAnnotation+`":%q}}}`, manifest)
	before := h.node()
	stop := h.start()
	h.downgrade()
	stop()
	h.config.Power.Enabled = false
	h.start()
	h.await("theirs:")
	after := h.node()
	unchanged(t, "spec", after.Spec, before.Spec)
	unchanged(t, "labels", after.Labels, before.Labels)
	unchanged(t, "annotations", after.Annotations, before.Annotations)
}

func TestEvictionStillSeesTolerationsAndAntiAffinity(t *testing.T) {
	h := newCrowded(t, "4")
	taint := client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"taints":[{"key":"spot","effect":"NoSchedule"}]}}`))
	must(t, h.kube.Client.Patch(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.spare}}, taint))
	tolerant := func(pod *corev1.Pod) {
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "spot", Operator: corev1.TolerationOpExists}}
	}
	h.add("aloof", tolerant, func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: "pool", LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "neighbour"}}},
		}}}
	})
	h.add("neighbour", h.onSpare)
	h.add("plain")
	h.add("tolerant", tolerant)
	h.publishRun(h.shortage(1, "aloof", "plain", "tolerant"))
	h.start()
	h.awaitEvicted("tolerant")
}
