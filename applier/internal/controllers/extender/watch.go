package extender

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/policies"
)

// findKindEvery is how soon a CRD that is installed later is noticed.
const findKindEvery = 2 * time.Second

// watch feeds the index, and sets synced once it has all that exists.
func (e *extender) watch(ctx context.Context, informers cache.Cache) error {
	x := e.index
	err := live.Follow(ctx, informers, &corev1.Node{}, x.setNode, x.dropNode, nil)
	if err == nil && e.config.Power.Enabled {
		moved := func(old, twin *v1alpha1.NodeTwin) bool { return old.Spec.NodeName != twin.Spec.NodeName }
		err = live.Follow(ctx, informers, &v1alpha1.NodeTwin{}, x.setTwin, x.dropTwin, moved)
	}
	if err == nil {
		// A watch that was cut off shows a pod that was deleted and made again as one update.
		replaced := func(old, pod *corev1.Pod) bool { return old.UID != pod.UID }
		err = live.Follow(ctx, informers, &corev1.Pod{}, x.setPod, x.dropPod, replaced)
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
			err = live.Follow(ctx, informers, &scheduling.ResourcePolicy{}, x.setPolicy, x.dropPolicy, nil)
			following = err == nil
		}
		if err == nil {
			e.synced.Store(true)
		}
		return err
	})
	return nil
}
