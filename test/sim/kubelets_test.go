package sim

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/test/testenv"
)

func TestKubeletsFollowResizes(t *testing.T) {
	kube, ctx := testenv.Cluster(t), t.Context()
	kubelets, err := NewKubelets(ctx, kube.Config, []Node{{Name: "small", Allocatable: Resources("4", "8Gi")}})
	must(t, err)
	ended := make(chan error)
	go func() { ended <- kubelets.Run(ctx) }()
	t.Cleanup(func() {
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})

	expect := func(pod *corev1.Pod, cpu, pending string, restarts int32) {
		t.Helper()
		testenv.Eventually(t, fmt.Sprintf("%s runs with %s CPUs, pending %q, after %d restarts", pod.Name, cpu, pending, restarts), func() bool {
			var got corev1.Pod
			must(t, kube.Client.Get(ctx, client.ObjectKeyFromObject(pod), &got))
			reason := ""
			for _, c := range got.Status.Conditions {
				if c.Type == corev1.PodResizePending {
					reason = c.Reason
				}
			}
			statuses := got.Status.ContainerStatuses
			return len(statuses) == 1 && statuses[0].Resources.Requests.Cpu().String() == cpu && reason == pending && statuses[0].RestartCount == restarts
		})
	}
	run := func(name string, policy corev1.ResourceResizeRestartPolicy) *corev1.Pod {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
			Spec: corev1.PodSpec{NodeName: "small", Containers: []corev1.Container{{
				Name: containerName, Image: Image, Resources: burstable("1", "1Gi", ""),
				ResizePolicy: []corev1.ContainerResizePolicy{{ResourceName: corev1.ResourceCPU, RestartPolicy: policy}},
			}}},
		}
		must(t, kube.Client.Create(ctx, pod))
		expect(pod, "1", "", 0)
		return pod
	}
	resize := func(pod *corev1.Pod, cpu string) {
		patch := fmt.Appendf(nil, `{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":%q}}}]}}`, cpu)
		must(t, kube.Client.SubResource("resize").Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, patch)))
	}

	web, neighbour := run("web", corev1.NotRequired), run("neighbour", corev1.RestartContainer)
	resize(neighbour, "2")
	expect(neighbour, "2", "", 1)
	resize(web, "2")
	expect(web, "2", "", 0)
	resize(web, "5")
	expect(web, "2", corev1.PodReasonInfeasible, 0)
	resize(web, "3")
	expect(web, "2", corev1.PodReasonDeferred, 0)

	must(t, kube.Client.Delete(ctx, neighbour))
	expect(web, "3", "", 0)
	testenv.Eventually(t, "the deleted pod is gone", func() bool {
		return apierrors.IsNotFound(kube.Client.Get(ctx, client.ObjectKeyFromObject(neighbour), neighbour))
	})
}
