package extender

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/policies"
)

// findKindEvery is how soon a CRD that is installed later is noticed.
const findKindEvery = 2 * time.Second

// watch feeds the index, and sets synced once it has all that exists.
func (e *extender) watch(ctx context.Context, informers cache.Cache) error {
	x := e.index
	err := follow(ctx, informers, &corev1.Node{}, x.setNode, x.dropNode, nil)
	if err == nil && e.config.Power.Enabled {
		moved := func(old, twin *v1alpha1.NodeTwin) bool { return old.Spec.NodeName != twin.Spec.NodeName }
		err = follow(ctx, informers, &v1alpha1.NodeTwin{}, x.setTwin, x.dropTwin, moved)
	}
	if err == nil {
		// A watch that was cut off shows a pod that was deleted and made again as one update.
		replaced := func(old, pod *corev1.Pod) bool { return old.UID != pod.UID }
		err = follow(ctx, informers, &corev1.Pod{}, x.setPod, x.dropPod, replaced)
	}
	if ctx.Err() != nil {
		return nil
	}
	if err != nil || !e.config.Placement.Enabled {
		e.synced.Store(err == nil)
		return err
	}
	following := false
	e.repeat(ctx, findKindEvery, "read ResourcePolicies", func(ctx context.Context) error {
		if following {
			return nil
		}
		installed, err := policies.Installed(ctx, e.direct)
		if installed {
			err = follow(ctx, informers, &scheduling.ResourcePolicy{}, x.setPolicy, x.dropPolicy, nil)
			following = err == nil
		}
		if err == nil {
			e.synced.Store(true)
		}
		return err
	})
	return nil
}

// follow returns once set has had every existing object. After an update for which
// replaced, which may be nil, is true, the old object is dropped.
func follow[T client.Object](ctx context.Context, informers cache.Cache, kind T, set, drop func(T), replaced func(old, next T) bool) error {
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
