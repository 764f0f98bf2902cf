package applier_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// replicaSet starts the webhook for a ReplicaSet, and returns the function that tries to create a pod as its controller would.
func (h hooked) replicaSet(as func(*rest.Config)) (create func() (*corev1.Pod, error)) {
	template := h.newPod(asDeclared)
	set := &appsv1.ReplicaSet{ObjectMeta: h.meta("web"), Spec: appsv1.ReplicaSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: template.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels}, Spec: template.Spec},
	}}
	h.create(set)
	row := h.row("app", weekOf(200, 300*mi))
	row.Workload.Kind = model.KindReplicaSet
	h.config.Applier.MaxPlanAge = 24 * time.Hour
	h.serve(row)

	access := rest.CopyConfig(h.kube.Config)
	as(access)
	controller, err := client.New(access, client.Options{})
	must(h.t, err)
	return func() (*corev1.Pod, error) {
		pod := template.DeepCopy()
		pod.Name, pod.GenerateName = "", "web-"
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind(model.KindReplicaSet))}
		return pod, controller.Create(h.t.Context(), pod)
	}
}

func TestPodsThatAPolicyRefusesOnceSizedAreAdmittedAsDeclared(t *testing.T) {
	h := newHooked(t)
	create := h.replicaSet(func(c *rest.Config) { c.UserAgent = "kube-controller-manager" })
	policy := parsed(t, fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %s}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
		validations: [{expression: "object.spec.containers.all(c, has(c.resources.limits) && 'cpu' in c.resources.limits)"}]}}`, h.name))
	binding := parsed(t, fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {
		policyName: %[1]s, validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {%[2]s: %[1]s}}}}}`, h.name, hookLabel))
	for _, object := range []client.Object{policy, binding} {
		h.create(object)
		t.Cleanup(func() { must(t, h.kube.Client.Delete(context.Background(), object)) })
	}
	testenv.Eventually(t, "the policy to refuse sized pods", func() bool {
		return h.kube.Client.Create(t.Context(), h.newPod(asDeclared, func(p *corev1.Pod) { p.Name = "probe" }), client.DryRunAll) != nil
	})

	for range 5 {
		_, err := create()
		equal(t, "refused", err != nil, true)
	}
	h.clock.skip(10 * time.Second)
	for range 2 {
		pod, err := create()
		must(t, err)
		equal(t, "size", containerSize(pod, "app"), asDeclared)
		h.awaitCaughtUp()
	}
	h.awaitAction("web-", "admission skipped not_created")

	h.clock.skip(time.Hour)
	_, err := create()
	equal(t, "sized again an hour later, and refused", err != nil, true)
}

func TestPodsThatAreCreatedOrWaitForQuotaStaySized(t *testing.T) {
	h := newHooked(t)
	create := h.replicaSet(func(c *rest.Config) {
		c.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:ops:operator", Groups: []string{"system:masters"}}
	})
	sized := func() {
		pod, err := create()
		must(t, err)
		equal(t, "requests", containerSize(pod, "app").Requests, asAdmitted.Requests)
		h.awaitCaughtUp()
		h.clock.skip(10 * time.Second)
	}
	for range 7 {
		sized()
	}

	use := h.cpuQuota("4")
	use("4")
	testenv.Eventually(t, "the quota to refuse pods", func() bool { _, err := create(); return err != nil })
	for a := range h.running {
		h.awaitCached(a, &corev1.ResourceQuotaList{}, client.InNamespace(h.name))
	}
	for range 7 {
		_, err := create()
		equal(t, "refused", err != nil, true)
		h.clock.skip(10 * time.Second)
	}
	use("0")
	testenv.Eventually(t, "the quota to have room", func() bool {
		return h.kube.Client.Create(t.Context(), h.newPod(asDeclared), client.DryRunAll) == nil
	})
	sized()
}

func TestAPodThatFindsNoNodeLosesItsRaise(t *testing.T) {
	h := newHooked(t)
	h.config.Sizing.TightenLimits = false
	h.serve(h.row("app", weekOf(3000, 300*mi)))
	h.create(h.newPod(asDeclared))
	raised := limited(requests(3000, 300*mi), 0, 2*gi)
	h.awaitCaughtUp()
	equal(t, "the size of a new pod", h.size("web"), raised)

	h.clock.skip(5 * time.Minute)
	h.report("web", func(s *corev1.PodStatus) { s.Message = "still waiting" })
	h.awaitSize("web", limited(requests(1000, 300*mi), 0, 2*gi))
	h.awaitAction("web", "resize applied unscheduled")
}

func TestARequestThatTheProcessReadsStaysAsDeclared(t *testing.T) {
	h := newHooked(t)
	h.config.Sizing.TightenLimits = false
	h.serve(h.row("app", weekOf(200, 300*mi)))
	pod := h.try(h.newPod(asDeclared, func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Env = []corev1.EnvVar{{
			Name: "GOMEMLIMIT", ValueFrom: &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "requests.memory"}},
		}}
	}))
	equal(t, "requests", containerSize(pod, "app").Requests, requests(200, gi).Requests)
}
