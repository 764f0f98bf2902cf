package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
)

// StartPod sets the status of a pod whose containers all started at once.
func StartPod(pod *corev1.Pod, at time.Time) {
	since := metav1.NewTime(at)
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &since
	for _, kind := range []corev1.PodConditionType{corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		removeCondition(pod, kind)
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: since})
	}

	running := func(c *corev1.Container) corev1.ContainerStatus {
		return corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, ContainerID: "containerd://" + containerID(pod, c.Name), Ready: true, Started: new(true),
			State:     corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: since}},
			Resources: c.Resources.DeepCopy(), AllocatedResources: c.Resources.Requests.DeepCopy(),
		}
	}
	pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = nil, nil
	for i := range pod.Spec.InitContainers {
		c := &pod.Spec.InitContainers[i]
		status := running(c)
		if c.RestartPolicy == nil {
			status.Started = new(false)
			status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: since, FinishedAt: since}}
		}
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, status)
	}
	for i := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, running(&pod.Spec.Containers[i]))
	}
}

func containerID(pod *corev1.Pod, container string) string { return string(pod.UID) + "-" + container }

// followSpec gives the containers the resources in the spec or, if a reason is given, marks that as pending.
func followSpec(pod *corev1.Pod, pending string, now time.Time) {
	pod.Status.ObservedGeneration = pod.Generation
	if pending != "" {
		markPending(pod, pending, now)
		return
	}
	removeCondition(pod, corev1.PodResizePending)
	for container, status := range longRunning(pod) {
		if status.Resources != nil && restarts(container, status.Resources) {
			status.RestartCount++
			status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(now)}}
		}
		status.Resources, status.AllocatedResources = container.Resources.DeepCopy(), container.Resources.Requests.DeepCopy()
	}
}

func markPending(pod *corev1.Pod, reason string, now time.Time) {
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodResizePending && c.Reason == reason && c.ObservedGeneration == pod.Generation
	}) {
		return
	}
	removeCondition(pod, corev1.PodResizePending)
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
		Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: reason, Message: "Node didn't have enough resource",
		ObservedGeneration: pod.Generation, LastTransitionTime: metav1.NewTime(now),
	})
}

func removeCondition(pod *corev1.Pod, kind corev1.PodConditionType) {
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
}

// restarts reports whether the container's resize policy asks for a restart on the way from running to its spec.
func restarts(c *corev1.Container, running *corev1.ResourceRequirements) bool {
	return slices.ContainsFunc(c.ResizePolicy, func(policy corev1.ContainerResizePolicy) bool {
		name := policy.ResourceName
		same := running.Requests[name].Equal(c.Resources.Requests[name]) && running.Limits[name].Equal(c.Resources.Limits[name])
		return policy.RestartPolicy == corev1.RestartContainer && !same
	})
}

// longRunning gives the status of each container and native sidecar that has one.
func longRunning(pod *corev1.Pod) map[*corev1.Container]*corev1.ContainerStatus {
	statuses := map[*corev1.Container]*corev1.ContainerStatus{}
	for i, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if status := kube.Status(pod, c.Name); status != nil && (i < len(pod.Spec.Containers) || c.RestartPolicy != nil) {
			statuses[&c] = status
		}
	}
	return statuses
}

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
