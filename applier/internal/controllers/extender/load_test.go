package extender

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

func TestPackingFollowsThePodsOnEachNode(t *testing.T) {
	e, names := detached(), []string{"a", "b", "c"}
	e.index.packing = true
	for _, name := range names {
		n := nodeIn("", name)
		n.Status.Allocatable = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("7")}
		e.index.setNode(n)
	}
	withGPUs := func(node, name, gpus string) *corev1.Pod {
		pod := podOn(node, "ml", name)
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse(gpus)}
		e.index.setPod(pod)
		return pod
	}
	asked := withGPUs("", "new", "1")
	expect := func(want ...int64) {
		t.Helper()
		var got []int64
		for _, s := range ask[extenderv1.HostPriorityList](t, e, "prioritize", extenderv1.ExtenderArgs{Pod: asked, NodeNames: &names}) {
			got = append(got, s.Score)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	large, small, daemon := withGPUs("a", "large", "6"), withGPUs("b", "small", "1"), podOn("c", "ml", "daemon")
	daemon.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Controller: new(true)}}
	e.index.setPod(daemon)
	expect(7, 5, 3)

	large = large.DeepCopy()
	large.Status.Phase = corev1.PodSucceeded
	e.index.setPod(large)
	e.index.dropPod(small)
	expect(3, 3, 3)
}
