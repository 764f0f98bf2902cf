package live

import (
	"maps"
	"reflect"
	"sync"
	"weak"

	corev1 "k8s.io/api/core/v1"
)

// sharer lets the pods of one controller hold a single copy of the parts in which they are equal.
// That is sound because nothing changes a cached object.
type sharer struct {
	mu sync.Mutex
	// latest doesn't keep a pod alive once the cache has dropped it.
	latest map[Owner]weak.Pointer[corev1.Pod]
	// sweepAt is the size at which the owners that are gone are removed.
	sweepAt int
}

// swap makes a pod the latest of its owner, and returns the one before; nil if there is none.
func (s *sharer) swap(pod *corev1.Pod) *corev1.Pod {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil {
		s.latest = map[Owner]weak.Pointer[corev1.Pod]{}
	}
	if len(s.latest) >= s.sweepAt {
		maps.DeleteFunc(s.latest, func(_ Owner, p weak.Pointer[corev1.Pod]) bool { return p.Value() == nil })
		s.sweepAt = 2*len(s.latest) + 1
	}
	sibling := s.latest[OwnerOf(pod)].Value()
	s.latest[OwnerOf(pod)] = weak.Make(pod)
	return sibling
}

func (s *sharer) share(pod *corev1.Pod) {
	if sibling := s.swap(pod); sibling != nil {
		reuse(&pod.Labels, sibling.Labels)
		reuse(&pod.Annotations, sibling.Annotations)
		reuse(&pod.OwnerReferences, sibling.OwnerReferences)
		reuse(&pod.Spec.NodeSelector, sibling.Spec.NodeSelector)
		reuse(&pod.Spec.Affinity, sibling.Spec.Affinity)
		reuse(&pod.Spec.Tolerations, sibling.Spec.Tolerations)
		reuse(&pod.Spec.TopologySpreadConstraints, sibling.Spec.TopologySpreadConstraints)
		shareContainers(&pod.Spec.Containers, sibling.Spec.Containers)
		shareContainers(&pod.Spec.InitContainers, sibling.Spec.InitContainers)
	}
	shareStatuses(pod.Status.ContainerStatuses, pod.Spec.Containers)
	shareStatuses(pod.Status.InitContainerStatuses, pod.Spec.InitContainers)
}

// shareContainers falls back on the lists of resources, each of which takes 700 bytes however short it is.
func shareContainers(own *[]corev1.Container, others []corev1.Container) {
	if reuse(own, others) {
		return
	}
	for i := range min(len(*own), len(others)) {
		shareResources(&(*own)[i].Resources, &others[i].Resources)
	}
}

// shareStatuses uses that a status repeats the spec's resources, except during a resize.
func shareStatuses(statuses []corev1.ContainerStatus, containers []corev1.Container) {
	for i := range statuses {
		for j := range containers {
			if status, spec := &statuses[i], &containers[j]; status.Name == spec.Name {
				reuse(&status.AllocatedResources, spec.Resources.Requests)
				if status.Resources != nil {
					shareResources(status.Resources, &spec.Resources)
				}
			}
		}
	}
}

func shareResources(own, other *corev1.ResourceRequirements) {
	reuse(&own.Requests, other.Requests)
	reuse(&own.Limits, other.Limits)
}

func reuse[T any](own *T, other T) bool {
	equal := reflect.DeepEqual(*own, other)
	if equal {
		*own = other
	}
	return equal
}
