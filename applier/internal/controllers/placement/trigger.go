package placement

import (
	"context"
	"errors"
	"maps"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// trigger is a controller's source: it asks, after a delay, for each namespace that a change bears on.
type trigger struct {
	*reconciler
	delay time.Duration
	// queue is nil until this replica leads.
	queue atomic.Pointer[queue]
}

func (t *trigger) add(namespace string) {
	if q := t.queue.Load(); q != nil {
		(*q).AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: namespace}}, t.delay)
	}
}

// Start implements source.Source.
func (t *trigger) Start(ctx context.Context, q queue) error {
	t.queue.Store(&q)
	for _, namespace := range t.policies.Namespaces() {
		t.add(namespace)
	}
	return errors.Join(
		watch(ctx, t, &corev1.Pod{}, samePlace, t.onPod),
		watch(ctx, t, &corev1.Node{}, func(a, b *corev1.Node) bool { return maps.Equal(a.Labels, b.Labels) }, func(node *corev1.Node) {
			for _, pod := range t.Cluster.PodsOn(node.Name) {
				t.onPod(pod)
			}
		}),
		watch(ctx, t, &corev1.Namespace{}, func(a, b *corev1.Namespace) bool { return sameMeta(a, b) }, func(namespace *corev1.Namespace) {
			// A pause may have ended.
			for pod := range t.PodsUnder(namespace.Name) {
				t.onPod(pod)
			}
		}),
	)
}

func (t *trigger) onPod(pod *corev1.Pod) {
	entries, _ := t.policies.In(pod.Namespace)
	if len(entries) > 0 || marked(pod) || t.Config.Power.Enabled && placement.AsksPerformance(pod) {
		t.add(pod.Namespace)
	}
}

func samePlace(a, b *corev1.Pod) bool {
	return a.UID == b.UID && a.Spec.NodeName == b.Spec.NodeName && kube.Active(a) == kube.Active(b) && a.Status.Phase == b.Status.Phase && sameMeta(a, b)
}

// watch calls changed for each object that comes or goes, and for both sides of an update that matters.
func watch[T client.Object](ctx context.Context, t *trigger, kind T, same func(a, b T) bool, changed func(T)) error {
	return source.Kind(t.Manager.GetCache(), kind, handler.TypedFuncs[T, reconcile.Request]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[T], _ queue) { changed(e.Object) },
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[T], _ queue) { changed(e.Object) },
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[T], _ queue) {
			if !same(e.ObjectOld, e.ObjectNew) {
				changed(e.ObjectOld)
				changed(e.ObjectNew)
			}
		},
	}).Start(ctx, *t.queue.Load())
}
