package placement_test

import (
	"fmt"
	"testing"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/test/testenv"
)

// burst scales a Deployment from 0 to 200 in each run. midway, if any, is called as the first pods are placed.
func burst(w *world, midway func()) {
	for run := range w.runs() {
		w.Run(fmt.Sprint("run-", run+1), func(t *testing.T) {
			w := &world{T: t, kube: w.kube, namespace: w.namespace, unitOf: w.unitOf}
			app := fmt.Sprint("web-", run)
			d := w.deploy(w.pod(app, second), 0)
			if w.scale(d, 200); midway != nil {
				var seen split
				testenv.Eventually(t, "a pod to be bound", func() bool { seen = w.split(app); return seen["a"] > 0 })
				t.Log("interrupted at", seen)
				midway()
			}
			w.lands(app, split{"a": 10, "b": 20, "c": 170})
			if run+1 < w.runs() {
				w.clearPods()
			}
		})
	}
}

// tiers has each run counted apart, so that none waits for the last one's pods to go.
func (w *world) tiers() {
	w.policy("tiers", scheduling.ResourcePolicySpec{
		MatchLabelKeys: []string{"app"}, Units: []scheduling.Unit{unit("c", 1, unlimited), unit("a", 3, 10), unit("b", 2, 20)},
	})
}

func TestExactSplit(t *testing.T) {
	w := newWorld(t)
	w.register(w.nodes("a", 2), w.nodes("b", 2), w.nodes("c", 4), w.nodes("none", 2))
	w.tiers()
	w.lead()
	burst(w, nil)
}

func TestExactSplitOn500Nodes(t *testing.T) {
	w := newWorld(t)
	// A scheduler that looked at a sample would often miss the first two units.
	w.register(w.nodes("a", 2), w.nodes("b", 3), w.nodes("c", 395), w.nodes("none", 100))
	w.tiers()
	w.lead()
	burst(w, nil)
}

func TestExactSplitWithTheApplierKilledMidway(t *testing.T) {
	w := newWorld(t)
	w.register(w.nodes("a", 2), w.nodes("b", 2), w.nodes("c", 4), w.nodes("none", 2))
	w.tiers()
	applier := w.lead()
	burst(w, func() {
		applier.Kill()
		applier = w.start(shared.address)
	})
}
