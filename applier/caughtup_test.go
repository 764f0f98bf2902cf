package applier_test

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/applier"
	"github.com/tare-k8s/tare/test/testenv"
)

// awaitCaughtUp waits until each running applier has seen the database and the API server as they are now.
// No number of passes shows that, since a pass over stale caches is as quick as any.
func (h *harness) awaitCaughtUp() {
	h.t.Helper()
	for a, cfg := range h.running {
		testenv.Eventually(h.t, "the applier to have the latest plan, or to miss the database", func() bool {
			run, err := h.store.LatestRun(h.t.Context())
			return a.Plans().Reachable() == (err == nil) && (err != nil || a.Plans().Latest().Run == run)
		})
		h.awaitCached(a, &corev1.NamespaceList{})
		h.awaitCached(a, &corev1.NodeList{})
		h.awaitCached(a, &corev1.PodList{}, client.InNamespace(h.name))
		if cfg.Power.Enabled {
			h.awaitCached(a, &v1alpha1.NodeTwinList{})
		}
	}
}

func (h *harness) awaitCached(a *applier.Applier, kind client.ObjectList, options ...client.ListOption) {
	h.t.Helper()
	versions := func(from client.Reader) map[types.UID]string {
		list, all := kind.DeepCopyObject().(client.ObjectList), map[types.UID]string{}
		must(h.t, from.List(h.t.Context(), list, options...))
		must(h.t, meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			all[object.GetUID()] = object.GetResourceVersion()
			return nil
		}))
		return all
	}
	testenv.Eventually(h.t, "the applier's cache to catch up", func() bool { return maps.Equal(versions(h.kube.Client), versions(a.Manager().GetCache())) })
}
