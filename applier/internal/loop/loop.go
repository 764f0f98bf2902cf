// Package loop runs the applier's controllers. Each is a struct named Controller, whose exported fields are all
// that it needs. Its Register method adds its loops and servers to a Manager, and its Reconcile method is one pass.
package loop

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Key names what a pass works on: a pod, a node, a namespace, or if it is empty, the whole cluster.
type Key = client.ObjectKey

// Queue holds the keys that wait for a pass.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Loop makes passes while this replica leads, once the cluster has been read.
// One with neither ForPod nor Watch starts with a pass over the whole cluster.
type Loop struct {
	Name string
	// Reconcile returns how soon the key is due again, or 0 to wait for an event. A failure with
	// a 0 is retried with a back-off, which can grow to many minutes.
	Reconcile func(context.Context, Key) (again time.Duration, err error)
	// ForPod gives the key to reconcile, if any, when a pod changes, or the mode or pause that bears on it.
	ForPod func(*corev1.Pod) (Key, bool)
	// Watch subscribes to any other events, when this replica begins to lead.
	Watch func(context.Context, Queue) error
	// Workers is 1 by default, and BackOff is controller-runtime's.
	Workers int
	BackOff workqueue.TypedRateLimiter[reconcile.Request]

	queue atomic.Pointer[Queue]
}

// Add asks for a pass after a delay. It does nothing until this replica leads.
func (l *Loop) Add(key Key, after time.Duration) {
	if queue := l.queue.Load(); queue != nil {
		(*queue).AddAfter(reconcile.Request{NamespacedName: key}, after)
	}
}

// AddLoop has the manager run l.
func (m *Manager) AddLoop(l *Loop) error {
	return builder.ControllerManagedBy(m.Manager).Named(l.Name).
		WithOptions(controller.Options{MaxConcurrentReconciles: l.Workers, RateLimiter: l.BackOff}).
		WatchesRawSource(source.Func(func(ctx context.Context, queue Queue) error { return m.subscribe(ctx, l, queue) })).
		Complete(m.reconciler(l))
}

func (m *Manager) reconciler(l *Loop) reconcile.Func {
	var failures Failures
	log := m.log.With("reconciler", l.Name)
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if !m.cluster.WaitSynced(ctx) {
			return reconcile.Result{}, nil
		}
		again, err := l.Reconcile(m.passes, request.NamespacedName)
		if again == 0 {
			return reconcile.Result{}, err
		}
		failures.Note(ctx, log, "reconcile", err)
		return reconcile.Result{RequeueAfter: again}, nil
	}
}

func (m *Manager) subscribe(ctx context.Context, l *Loop, queue Queue) (err error) {
	l.queue.Store(&queue)
	if l.ForPod == nil && l.Watch == nil {
		l.Add(Key{}, 0)
	}
	if l.Watch != nil {
		err = l.Watch(ctx, queue)
	}
	if l.ForPod == nil {
		return err
	}
	forPod := func(_ context.Context, pod *corev1.Pod) []reconcile.Request {
		if key, due := l.ForPod(pod); due {
			return []reconcile.Request{{NamespacedName: key}}
		}
		return nil
	}
	forNamespace := func(ctx context.Context, namespace client.Object) (requests []reconcile.Request) {
		for pod := range m.cluster.PodsUnder(namespace.GetName()) {
			requests = append(requests, forPod(ctx, pod)...)
		}
		return requests
	}
	settingsChanged := predicate.Or[client.Object](predicate.AnnotationChangedPredicate{}, predicate.LabelChangedPredicate{})
	return errors.Join(err,
		source.Kind(m.GetCache(), &corev1.Pod{}, handler.TypedEnqueueRequestsFromMapFunc(forPod)).Start(ctx, queue),
		source.Kind[client.Object](m.GetCache(), &corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(forNamespace), settingsChanged).Start(ctx, queue),
	)
}
