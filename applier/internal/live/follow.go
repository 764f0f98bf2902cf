package live

import (
	"context"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Follow returns once set has had every existing object. After an update for which
// replaced, which may be nil, is true, the old object is dropped.
func Follow[T client.Object](ctx context.Context, informers cache.Cache, kind T, set, drop func(T), replaced func(old, next T) bool) error {
	informer, err := informers.GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { set(object.(T)) },
		UpdateFunc: func(old, next any) {
			if set(next.(T)); replaced != nil && replaced(old.(T), next.(T)) {
				drop(old.(T))
			}
		},
		DeleteFunc: func(object any) {
			if last, missed := object.(toolscache.DeletedFinalStateUnknown); missed {
				object = last.Obj
			}
			if gone, ok := object.(T); ok {
				drop(gone)
			}
		},
	})
	if err == nil && !toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced) {
		return ctx.Err()
	}
	return err
}
