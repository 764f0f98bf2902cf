package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// sizeOf returns what a pod's only container runs with, by its status.
func sizeOf(pod *corev1.Pod) model.Size { return kube.Size(*pod.Status.ContainerStatuses[0].Resources) }

type change struct {
	pod           string
	before, after model.Size
}

func (c change) ofRequests() bool { return c.before.Requests != c.after.Requests }

// compare pairs pods by UID. It fails if one was replaced or restarted, since then the resize was not in place.
func compare(before, after []corev1.Pod) ([]change, error) {
	byUID := map[types.UID]*corev1.Pod{}
	for i := range after {
		byUID[after[i].UID] = &after[i]
	}
	changes := make([]change, len(before))
	for i := range before {
		old := &before[i]
		name, now := old.Namespace+"/"+old.Name, byUID[old.UID]
		if now == nil {
			return nil, fmt.Errorf("pod %s was replaced instead of resized in place", name)
		}
		if now.Status.ContainerStatuses[0].RestartCount != old.Status.ContainerStatuses[0].RestartCount {
			return nil, fmt.Errorf("pod %s restarted instead of being resized in place", name)
		}
		changes[i] = change{pod: name, before: sizeOf(old), after: sizeOf(now)}
	}
	return changes, nil
}
