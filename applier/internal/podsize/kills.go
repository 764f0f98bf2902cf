package podsize

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// recentKill is the age up to which a restarted container's kill is answered from its status. An older
// one is the recommender's, which knows the limit of the time. It is above the kubelet's longest back-off.
const recentKill = 15 * time.Minute

// RecentKill is the time of a container's latest OOM kill, if that is recent; else zero.
func RecentKill(status *corev1.ContainerStatus, now time.Time) time.Time {
	if status == nil {
		return time.Time{}
	}
	for _, ended := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
		if outOfMemory(ended) && now.Sub(ended.FinishedAt.Time) < recentKill {
			return ended.FinishedAt.UTC()
		}
	}
	return time.Time{}
}

// ShowsKill reports whether the status of any container tells of an OOM kill.
func ShowsKill(pod *corev1.Pod) bool {
	shows := func(s corev1.ContainerStatus) bool {
		return outOfMemory(s.State.Terminated) || outOfMemory(s.LastTerminationState.Terminated)
	}
	return slices.ContainsFunc(pod.Status.ContainerStatuses, shows) || slices.ContainsFunc(pod.Status.InitContainerStatuses, shows)
}

// LastKill finds the kill of a container whose pod has ended or is gone, unless the pod's record has it.
func LastKill(pod *corev1.Pod, c *model.Container, now time.Time) (model.Kill, bool) {
	status := kube.Status(pod, c.Name)
	kill := model.Kill{At: RecentKill(status, now), Limit: Running(pod, c).Limits.Memory}
	if status != nil && outOfMemory(status.State.Terminated) {
		// The container has not run since, so its limit is still that of the kill, however long ago.
		kill.At = model.Storable(status.State.Terminated.FinishedAt.Time)
	}
	if raise, open := StateOf(pod).Raises[c.Name]; open {
		kill.Limit = min(kill.Limit, raise.From)
	}
	recorded := slices.ContainsFunc(c.Incidents.Kills, func(k model.Kill) bool { return !k.At.Before(kill.At) })
	return kill, !kill.At.IsZero() && !recorded
}

func outOfMemory(ended *corev1.ContainerStateTerminated) bool {
	return ended != nil && ended.Reason == "OOMKilled"
}
