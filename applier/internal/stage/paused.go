package stage

import (
	"context"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// Paused reports whether a namespace or the whole cluster is paused, from the cache. If that can't be told, it is.
func (s *Stage) Paused(ctx context.Context, namespace string) bool {
	paused, known := s.Pause(ctx, namespace)
	return paused || !known
}

// Pause is Paused for a caller that decides itself about a namespace that the cache lacks.
func (s *Stage) Pause(ctx context.Context, namespace string) (paused, known bool) {
	var object corev1.Namespace
	known = s.Client().Get(ctx, client.ObjectKey{Name: namespace}, &object) == nil
	return s.Cluster.Paused(ctx) || kube.Meta(&object, []string{model.KeyPaused}).Pauses(model.KeyPaused), known
}

// PodsUnder goes over the pods that a namespace's mode and pause markers bear on: for kube-system, all of them.
func (s *Stage) PodsUnder(namespace string) iter.Seq[*corev1.Pod] {
	if namespace == metav1.NamespaceSystem {
		return s.Cluster.Pods()
	}
	return slices.Values(s.Cluster.PodsIn(namespace))
}
