package sim

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OOMKill reports, as a kubelet would, that a running pod's first container was killed for lack of memory and came back at once.
func OOMKill(ctx context.Context, c client.Client, pod *corev1.Pod, at time.Time) error {
	killed := pod.DeepCopy()
	markOOMKilled(killed, at)
	if err := c.Status().Patch(ctx, killed, client.MergeFrom(pod)); err != nil {
		return fmt.Errorf("report an OOM kill of %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	return nil
}

func markOOMKilled(pod *corev1.Pod, at time.Time) {
	status, when := &pod.Status.ContainerStatuses[0], metav1.NewTime(at)
	status.RestartCount++
	status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
		Reason: "OOMKilled", ExitCode: 137, StartedAt: status.State.Running.StartedAt, FinishedAt: when,
	}
	status.State.Running.StartedAt = when
}
