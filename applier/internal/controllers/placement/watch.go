package placement

import (
	"context"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// watch calls add for each namespace that has a policy, and then for each that a change bears on.
func (c *Controller) watch(ctx context.Context, informers cache.Cache, queue loop.Queue, add func(namespace string)) error {
	onPod := func(pod *corev1.Pod) {
		entries, _ := c.Policies.In(pod.Namespace)
		if len(entries) > 0 || marked(pod) || c.Config.Power.Enabled && placement.AsksPerformance(pod) {
			add(pod.Namespace)
		}
	}
	for _, namespace := range c.Policies.Namespaces() {
		add(namespace)
	}
	return errors.Join(
		changesOf(informers, &corev1.Pod{}, samePlace, onPod).Start(ctx, queue),
		changesOf(informers, &corev1.Node{}, func(a, b *corev1.Node) bool { return maps.Equal(a.Labels, b.Labels) }, func(node *corev1.Node) {
			for _, pod := range c.Cluster.PodsOn(node.Name) {
				onPod(pod)
			}
		}).Start(ctx, queue),
		changesOf(informers, &corev1.Namespace{}, func(a, b *corev1.Namespace) bool { return sameMeta(a, b) }, func(namespace *corev1.Namespace) {
			// A pause may have ended.
			for pod := range c.Cluster.PodsUnder(namespace.Name) {
				onPod(pod)
			}
		}).Start(ctx, queue),
	)
}

func sameMeta(a, b client.Object) bool {
	return maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations())
}

func samePlace(a, b *corev1.Pod) bool {
	return a.UID == b.UID && a.Spec.NodeName == b.Spec.NodeName && kube.Active(a) == kube.Active(b) && a.Status.Phase == b.Status.Phase && sameMeta(a, b)
}

// changesOf calls changed for each object that comes or goes, and for both sides of an update that matters.
func changesOf[T client.Object](informers cache.Cache, kind T, same func(a, b T) bool, changed func(T)) source.Source {
	return source.Kind(informers, kind, handler.TypedFuncs[T, reconcile.Request]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[T], _ loop.Queue) { changed(e.Object) },
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[T], _ loop.Queue) { changed(e.Object) },
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[T], _ loop.Queue) {
			if !same(e.ObjectOld, e.ObjectNew) {
				changed(e.ObjectOld)
				changed(e.ObjectNew)
			}
		},
	})
}
