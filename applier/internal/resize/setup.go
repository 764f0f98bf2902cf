package resize

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const nodesAtOnce = 4

// Setup reconciles a node when one of its pods changes, and every node on a new plan.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	nodeOf := func(_ context.Context, o client.Object) []reconcile.Request {
		if node := o.(*corev1.Pod).Spec.NodeName; node != "" {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: node}}}
		}
		return nil
	}
	return builder.ControllerManagedBy(mgr).Named("resize").
		WithOptions(controller.Options{MaxConcurrentReconciles: nodesAtOnce}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(nodeOf)).
		WatchesRawSource(r.Plans.Nodes()).
		Complete(r)
}
