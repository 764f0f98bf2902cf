package chart_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// uninstalls leaves the applier and the agent running to the end, as pods that are slow to go.
func (w *world) uninstalls(t *testing.T, running []testenv.Container) {
	// A request that Tare added can't be taken away in place.
	stuck := newPod("stuck", fullNode)
	stuck.Annotations = map[string]string{model.KeyOriginalResources: `{"app":{}}`}
	stuck.Spec.Containers = w.pods(t, "web")[0].Spec.Containers
	w.create(t, stuck)

	helm := w.release.Helm(t, "uninstall", "tare")
	revert := w.start(t, "revert")
	revert.Succeeds(t)
	if !strings.Contains(revert.Stdout(), stuck.Name) {
		t.Errorf("the revert doesn't list the pod that needs a restart:\n%s", revert.Stdout())
	}
	testenv.Eventually(t, "the agent to lift the cap", func() bool { return w.limit(t) == factoryLimit })
	for _, c := range running {
		c.Revoked()
	}
	w.complete(t, "revert")

	w.release.Pod(t, "resume", "")
	if left := w.named(t, &rbacv1.ClusterRoleBindingList{}, &registrationv1.MutatingWebhookConfigurationList{}); len(left) > 0 {
		t.Errorf("the pause is about to be lifted, and these are left: %v", left)
	}
	resume := w.start(t, "resume")
	// It may not list the namespaces that stay paused, and does without. That the pause is lifted is checked below.
	resume.Revoked()
	resume.Succeeds(t)
	w.complete(t, "resume")
	helm.Succeeds(t)

	if left := w.named(t, &rbacv1.ClusterRoleBindingList{}, &rbacv1.ClusterRoleList{}, &rbacv1.RoleList{}, &rbacv1.RoleBindingList{}, &corev1.SecretList{},
		&registrationv1.ValidatingAdmissionPolicyList{}, &v1alpha1.NodeTwinList{}); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	var system corev1.Namespace
	must(t, w.kube.Client.Get(t.Context(), client.ObjectKey{Name: metav1.NamespaceSystem}, &system))
	web := w.pods(t, "web")[0]
	for what, left := range map[string]bool{
		"the pause":       system.Annotations[model.KeyClusterPaused] != "",
		"the taint":       len(w.node(t, busyNode).Spec.Taints) > 0,
		"the power label": w.node(t, ecoNode).Labels[model.KeyPowerProfile] != "",
		"the cap":         w.limit(t) != factoryLimit,
		"the QoS level":   len(w.pods(t, "batch")[0].Annotations) > 0,
		"a cost":          slices.ContainsFunc(w.pods(t, "render"), func(pod corev1.Pod) bool { return pod.Annotations[corev1.PodDeletionCost] != "" }),
		"a size":          cpu(&web) != 800 || !maps.Equal(web.Annotations, map[string]string{model.KeyMode: "apply"}),
	} {
		if left {
			t.Errorf("%s was left behind", what)
		}
	}
}

// complete reports a hook's pod as a kubelet would, at which the Job's controller and then Helm go on.
func (w *world) complete(t *testing.T, hook string) {
	must(t, w.kube.Client.Status().Patch(t.Context(), w.release.Pod(t, hook, ""), client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Succeeded"}}`))))
}

// named lists the objects of some kinds that are named after Tare or after a power node.
func (w *world) named(t *testing.T, lists ...client.ObjectList) (names []string) {
	for _, list := range lists {
		must(t, w.kube.Client.List(t.Context(), list))
		must(t, meta.EachListItem(list, func(object runtime.Object) error {
			if name := object.(metav1.Object).GetName(); strings.Contains(name, "tare") || name == fullNode || name == ecoNode {
				names = append(names, name)
			}
			return nil
		}))
	}
	return names
}
