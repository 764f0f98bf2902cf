package stage

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Poll has the leader reconcile the whole cluster at every poll interval. That suits a reconciler
// with one limit for all nodes, which must also act when a plan ages and no event says so.
func (s *Stage) Poll(name string, pass func(context.Context) error) error {
	failing := false
	return builder.ControllerManagedBy(s.Manager).Named(name).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			queue.Add(reconcile.Request{})
			return nil
		})).
		Complete(reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			if s.Cluster.Synced() && ctx.Err() == nil {
				// The error is not returned, since the back-off would grow to many minutes.
				err := s.Grace.Finish(ctx, pass)
				if err != nil && !failing && ctx.Err() == nil {
					s.Log.Warn("can't reconcile, and will keep trying", "reconciler", name, "error", err)
				}
				failing = err != nil
			}
			return reconcile.Result{RequeueAfter: s.Config.Applier.PollInterval}, nil
		}))
}
