package decide

import (
	"slices"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

func TestNothingChangesInANamespaceThatIsBehind(t *testing.T) {
	w := newWorld()
	w.history = 2 * day
	p := w.pod("web", flat(100, 200*mi))
	equal(t, "on time", w.decide(t).target(p).Requests, size(100, 200*mi))

	w.behind = map[string]time.Time{"ns": w.at.Add(-6 * time.Minute)}
	d := w.decide(t)
	equal(t, "behind", d.target(p).Requests, size(4000, 4*gi))
	equal(t, "status", d.workload(t, "web").Status, model.CodeStale)
}

func TestPodsThatMayBeGoneCountButEvictNobody(t *testing.T) {
	w := newWorld()
	w.history, w.nodes[0].Allocatable = 2*day, size(8000, 8*gi)
	threePods(w)
	other := w.pod("other", none).sized(size(100, 4*gi), model.Resources{})
	other.Namespace = "elsewhere"
	evicts := func(d decisions) bool {
		return slices.ContainsFunc(d.Pods, func(p model.PodPlan) bool { return p.Evict || p.EvictionOrder > 0 })
	}
	equal(t, "evicts while its shard is on time", evicts(w.decide(t)), true)

	w.behind = map[string]time.Time{"elsewhere": {}}
	d := w.decide(t)
	equal(t, "fits", d.Nodes[0].Fits, false)
	equal(t, "evicts", evicts(d), false)
}
