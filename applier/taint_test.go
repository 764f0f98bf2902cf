package applier_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/controllers/taint"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// loaded is a harness with the load taint on, for one node at most, and with a second node.
type loaded struct {
	*harness
	second string
}

func newLoaded(t *testing.T) loaded {
	h := loaded{harness: newHarness(t)}
	h.second, h.config.Applier.LoadTaint = h.name+"-second", config.LoadTaint{Enabled: true, MaxPercent: 1}
	// The limit is a share of all nodes, those that earlier tests left included.
	must(t, h.kube.Client.DeleteAllOf(t.Context(), &corev1.Node{}, client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("metadata.name", h.name)}))
	h.furtherNodes(sim.Node{Name: h.second, Allocatable: sim.Resources("4", "16Gi")}, sim.Node{Name: h.name + "-idle", Allocatable: sim.Resources("4", "16Gi")})
	t.Cleanup(func() {
		_, err := taint.Undo(context.Background(), h.kube.Client)
		must(t, err)
	})
	return h
}

func (h loaded) loads(first, second float64) {
	h.publishRun(model.Decisions{Nodes: []model.NodePlan{
		{Node: h.name, Fits: true, Load: &first, LoadAt: h.clock.Now()}, {Node: h.second, Fits: true, Load: &second, LoadAt: h.clock.Now()},
	}})
}

func (h loaded) node(name string) *corev1.Node {
	var node corev1.Node
	must(h.t, h.kube.Client.Get(h.t.Context(), client.ObjectKey{Name: name}, &node))
	return &node
}

func (h loaded) tainted() string {
	return strings.Join(slices.DeleteFunc([]string{h.name, h.second}, func(name string) bool {
		return !slices.Contains(h.node(name).Spec.Taints, corev1.Taint{Key: model.LoadTaint, Effect: corev1.TaintEffectNoSchedule})
	}), " ")
}

// awaitTainted waits for exactly these nodes to have the taint, and for that to last.
func (h loaded) awaitTainted(want string) {
	h.t.Helper()
	testenv.Eventually(h.t, "the taint to be on: "+want, func() bool { return h.tainted() == want })
	h.awaitPolls("taint")
	equal(h.t, "tainted", h.tainted(), want)
}

func TestTheTaintFollowsLoadWithoutFlapping(t *testing.T) {
	h := newLoaded(t)
	node := h.node(h.name)
	theirs := []corev1.Taint{{Key: "theirs", Effect: corev1.TaintEffectNoSchedule}}
	node.Spec.Taints = theirs
	must(t, h.kube.Client.Update(t.Context(), node))
	h.start()
	h.loads(2, 1.5)
	h.awaitTainted(h.name)
	h.awaitEvent("default", h.name, "TareTaintApplied")
	h.loads(0.9, 3)
	h.awaitTainted(h.name)
	h.loads(0.7, 3)
	h.awaitTainted(h.second)

	equal(t, "their taint is as it was", slices.Equal(h.node(h.name).Spec.Taints, theirs), true)
	h.awaitAction("", "untaint applied load_fell")
	equal(t, "actions", strings.Join(h.actions(""), ","),
		"taint applied overloaded,taint skipped taint_limit,untaint applied load_fell,taint applied overloaded")
}

func TestTheTaintGoesWhenThePlanAgesWithTheDatabaseDown(t *testing.T) {
	for _, restarted := range []bool{false, true} {
		h := newLoaded(t)
		h.loads(2, 0)
		stop := h.start()
		h.awaitTainted(h.name)
		reopen := h.closeDatabase()
		if restarted {
			stop()
			stop = h.start()
		}
		h.awaitTainted(h.name)
		h.clock.skip(h.config.Applier.MaxPlanAge + time.Second)
		h.awaitTainted("")
		reopen()
		h.awaitAction("", "untaint applied stale_plan")
		stop()
	}
}

func TestTheTaintGoesWithAnUnknownLoadAndWithItsSwitch(t *testing.T) {
	h := newLoaded(t)
	h.loads(2, 0)
	stop := h.start()
	h.awaitTainted(h.name)
	h.publish()
	h.awaitAction("", "untaint applied load_unknown")
	h.loads(2, 0)
	h.awaitTainted(h.name)
	stop()

	h.config.Applier.LoadTaint.Enabled = false
	h.start()
	h.awaitTainted("")
}

func TestAPauseFreezesTheTaintAndUndoRemovesIt(t *testing.T) {
	h := newLoaded(t)
	h.loads(2, 0)
	h.start()
	h.awaitTainted(h.name)
	h.pauseCluster()
	h.awaitPolls("taint")
	h.loads(0, 2)
	h.awaitTainted(h.name)

	for _, c := range []struct {
		client client.Client
		left   string
	}{{client.NewDryRunClient(h.kube.Client), h.name}, {h.kube.Client, ""}} {
		actions, err := taint.Undo(t.Context(), c.client)
		must(t, err)
		equal(t, "actions", len(actions), 1)
		h.awaitTainted(c.left)
	}
}
