package plans

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Nodes is a controller's source of requests: every planned node, whenever the plan changes.
func (p *Poller) Nodes() source.Source {
	changes := p.Changes()
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		go func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-changes:
				}
				for node := range p.Latest().Nodes {
					queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: node}})
				}
			}
		}()
		return nil
	})
}
