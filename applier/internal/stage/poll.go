package stage

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// StopGrace is how long work under way may go on after the applier is told to stop. The Lease is held meanwhile.
const StopGrace = 5 * time.Second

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
				err := finish(ctx, pass)
				if err != nil && !failing && ctx.Err() == nil {
					s.Log.Warn("can't reconcile, and will keep trying", "reconciler", name, "error", err)
				}
				failing = err != nil
			}
			return reconcile.Result{RequeueAfter: s.Config.Applier.PollInterval}, nil
		}))
}

// finish lets a pass outlast a stop. It would otherwise take a request that is cut off for a failure, and record or act on that.
func finish(ctx context.Context, pass func(context.Context) error) error {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(StopGrace, cancel) })()
	return pass(lasting)
}
