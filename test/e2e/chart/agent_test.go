package chart_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/test/testenv"
)

func (w *world) agentKeepsToItsNode(t *testing.T) {
	as := func(pod *corev1.Pod) client.Client {
		c, err := client.New(w.kube.As(t, pod), client.Options{})
		must(t, err)
		return client.NewDryRunClient(c)
	}
	report := func(c client.Client, node string) error {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{"controlStatus":null}}`))
		return c.Status().Patch(t.Context(), &v1alpha1.NodeTwin{ObjectMeta: metav1.ObjectMeta{Name: node}}, patch)
	}
	hardware := func(name, node string) *v1alpha1.NodeHardware {
		return &v1alpha1.NodeHardware{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.NodeHardwareSpec{NodeName: node}}
	}
	denied := func(err error) bool {
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "ValidatingAdmissionPolicy 'tare-agent'")
	}

	pod := w.release.Pod(t, "agent", fullNode)
	agent := as(pod)
	testenv.Eventually(t, "the policy to deny the status of another node's twin", func() bool { return denied(report(agent, ecoNode)) })
	testenv.Eventually(t, "the status of the agent's own twin to be allowed", func() bool { return report(agent, fullNode) == nil })
	must(t, agent.Create(t.Context(), hardware(fullNode, fullNode)))

	nowhere := newPod("nowhere", "")
	nowhere.Namespace, nowhere.Spec.ServiceAccountName, nowhere.Spec.SchedulerName = pod.Namespace, pod.Spec.ServiceAccountName, "nobody"
	w.create(t, nowhere)
	var others v1alpha1.NodeHardware
	update := func() error {
		must(t, w.kube.Client.Get(t.Context(), client.ObjectKey{Name: ecoNode}, &others))
		return agent.Status().Update(t.Context(), &others)
	}
	testenv.Eventually(t, "the policy to deny the status of another node's hardware", func() bool { return denied(update()) })
	for what, err := range map[string]error{
		"hardware for another node":          agent.Create(t.Context(), hardware(fullNode, busyNode)),
		"hardware under another node's name": agent.Create(t.Context(), hardware(busyNode, fullNode)),
		"a token without a node":             report(as(nowhere), fullNode),
	} {
		if !denied(err) {
			t.Errorf("%s: %v", what, err)
		}
	}
}
