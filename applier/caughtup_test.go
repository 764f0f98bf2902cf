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
	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/test/testenv"
)

// awaitCaughtUp waits until each running applier has seen the database and the API server as they are now.
// No number of passes shows that, since a pass over stale caches is as quick as any.
func (h *harness) awaitCaughtUp() {
	h.t.Helper()
	for a := range h.running {
		s := applier.StageOf(a)
		testenv.Eventually(h.t, "the applier to have the latest plan, or to miss the database", func() bool {
			run, err := h.store.LatestRun(h.t.Context())
			return s.Plans.Reachable() == (err == nil) && (err != nil || s.Plans.Latest().Run == run)
		})
		h.awaitCached(s, &corev1.NamespaceList{})
		h.awaitCached(s, &corev1.NodeList{})
		h.awaitCached(s, &corev1.PodList{}, client.InNamespace(h.name))
		if s.Config.Power.Enabled {
			h.awaitCached(s, &v1alpha1.NodeTwinList{})
		}
	}
}

func (h *harness) awaitCached(s *stage.Stage, kind client.ObjectList, options ...client.ListOption) {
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
	testenv.Eventually(h.t, "the applier's cache to catch up", func() bool { return maps.Equal(versions(h.kube.Client), versions(s.Manager.GetCache())) })
}
