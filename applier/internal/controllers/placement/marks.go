package placement

import (
	"context"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

const (
	typeCost      = "cost"
	typePlacement = "placement"
	costKey       = "deletion_cost"
)

// marked reports whether a pod carries anything of this package's.
func marked(pod *corev1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, model.KeyDeletionCost) || metav1.HasAnnotation(pod.ObjectMeta, model.KeyMisplaced)
}

// annotationsFor is a pod's annotations under a verdict. Once a user has changed the cost,
// Tare's record of it goes, so that no later value of theirs is taken for Tare's.
func annotationsFor(pod *corev1.Pod, v verdict) map[string]string {
	next := map[string]string{}
	maps.Copy(next, pod.Annotations)
	delete(next, model.KeyDeletionCost)
	if !placement.UserSetCost(pod) {
		if delete(next, corev1.PodDeletionCost); v.cost != nil {
			cost := strconv.Itoa(*v.cost)
			next[corev1.PodDeletionCost], next[model.KeyDeletionCost] = cost, cost
		}
	}
	if delete(next, model.KeyMisplaced); v.misplaced.Code != "" {
		next[model.KeyMisplaced] = string(v.misplaced.Code)
	}
	return next
}

// annotate fails if the pod has changed, so a cost that a user has just set is not overwritten.
func annotate(ctx context.Context, c client.Client, pod *corev1.Pod, annotations map[string]string) error {
	next := pod.DeepCopy()
	next.Annotations = annotations
	return optimistic.Patch(ctx, c, pod, next)
}

// costValues is the cost among annotations, for an action; nil if there is none.
func costValues(annotations map[string]string) map[string]int64 {
	cost, err := strconv.ParseInt(annotations[corev1.PodDeletionCost], 10, 64)
	if err != nil {
		return nil
	}
	return map[string]int64{costKey: cost}
}
