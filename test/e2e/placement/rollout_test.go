package placement_test

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// surge starts all new pods before it ends an old one.
const surge = `{"spec":{"strategy":{"rollingUpdate":{"maxSurge":"100%%","maxUnavailable":0}},"template":{"metadata":{"labels":{"version":"2"}}}}}`

var moving = []string{"--evict", "--eviction-interval", "0s", "--poll-interval", "200ms"}

func TestPodsThatARolloutDisplacedAreReportedAndMovedBack(t *testing.T) {
	w := newWorld(t)
	w.boot(w.nodes("reserved", 1), w.nodes("spot", 2))
	policy := w.policy("tiers", scheduling.ResourcePolicySpec{Units: []scheduling.Unit{unit("reserved", 2, 3), unit("spot", 1, unlimited)}})
	applier := w.lead("--poll-interval", "200ms")
	// The reserved node has room for two, which is less than its limit.
	pod := w.pod("web", second)
	pod.Spec.Containers[0].Resources.Requests = sim.Resources("3", "1Gi")
	d := w.deploy(pod, 3)
	w.running("web", 3, nil)
	// No old pod goes until every new one is bound.
	w.patch(d, `{"spec":{"minReadySeconds":500}}`)
	w.patch(d, surge)
	w.running("web", 6, nil)
	w.patch(d, `{"spec":{"minReadySeconds":0}}`)
	w.running("web", 3, labels.Set{"version": "2"})
	w.lands("web", split{"spot": 3})
	w.reports(policy, scheduling.ConditionDisplaced, "room for 2 of its pods; --evict would move them back")

	budget := w.budget("web")
	applier.Stop()
	applier = w.lead(append(moving, "--scheduler-name", second)...)
	w.awaitEvictions(applier, "refused", "disruption_budget")
	w.patch(budget, `{"spec":{"maxUnavailable":1}}`)
	testenv.Eventually(t, "the reserved node to be full again", func() bool { return maps.Equal(w.split("web"), split{"reserved": 2, "spot": 1}) })
	w.running("web", 3, nil)
	w.reports(policy, scheduling.ConditionDisplaced, "")
	if n := w.evictions(applier, "applied", "displaced"); n != 2 {
		t.Errorf("%d pods were evicted to move 2 back", n)
	}
}

func TestNoPodIsMovedBackToRoomThatAPreemptingPodWaitsFor(t *testing.T) {
	w := newWorld(t)
	w.boot(w.nodes("spot", 1))
	applier := w.lead()
	// Of the two, the newer would be moved first.
	w.deploy(w.pod("tiny", second), 1)
	w.running("tiny", 1, nil)
	w.deploy(w.ranked("web", 1, "3"), 1)
	w.running("web", 1, nil)

	w.register(w.nodes("reserved", 1))
	training, urgent := w.ranked("training", 1, "4"), w.ranked("urgent", 2, "8")
	training.Spec.NodeSelector["unit"], urgent.Spec.NodeSelector["unit"] = "reserved", "reserved"
	w.replicate(training, 2)
	w.lands("training", split{"reserved": 2})
	w.create(urgent)
	testenv.Eventually(t, "both to be preempted", func() bool {
		return len(w.leaving("training")) == 2 && w.pods("urgent")[0].Status.NominatedNodeName != ""
	})
	w.check(w.kube.Client.Delete(t.Context(), &w.leaving("training")[0], client.GracePeriodSeconds(0)))

	w.units(unit("reserved", 2, unlimited), unit("spot", 1, unlimited))
	before := w.pods("web")[0].UID
	applier.Stop()
	w.lead(append(moving, "--scheduler-name", second)...)
	testenv.Eventually(t, "the pod that needs no room to be moved", func() bool { return w.split("tiny")["reserved"] == 1 })
	if web := w.pods("web"); len(web) != 1 || web[0].UID != before || web[0].DeletionTimestamp != nil {
		t.Errorf("web was evicted, and is now at %v", w.split("web"))
	}
}

func TestAMoveBackThatFailsIsNotRepeated(t *testing.T) {
	w := newWorld(t)
	w.boot(w.nodes("reserved", 1), w.nodes("spot", 1))
	w.units(unit("reserved", 2, unlimited), unit("spot", 1, unlimited))
	// Its scheduler doesn't ask the extender, and follows the pod's own preference.
	pod := w.pod("web", corev1.DefaultSchedulerName)
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
		Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "unit", Operator: corev1.NodeSelectorOpIn, Values: []string{"spot"}}}},
	}}}}
	w.deploy(pod, 1)
	w.running("web", 1, nil)
	applier := w.lead(moving...)
	w.awaitEvictions(applier, "skipped", "stranded")
	if n := w.evictions(applier, "applied", "displaced"); n != 1 {
		t.Errorf("%d pods were evicted", n)
	}
	applier.Stop()
	w.awaitEvictions(w.lead(moving...), "skipped", "stranded")
}

func TestARolloutThatALimitBlocksIsReported(t *testing.T) {
	w := newWorld(t)
	w.boot(w.nodes("a", 1))
	policy := w.required(unit("a", 1, 2))
	w.lead("--poll-interval", "200ms")
	d := w.deploy(w.pod("web", second), 2)
	w.running("web", 2, nil)
	w.reports(policy, scheduling.ConditionRolloutBlocked, "")
	w.patch(d, surge)
	w.reports(policy, scheduling.ConditionRolloutBlocked, "Deployment web")

	w.patch(policy, `{"spec":{"matchLabelKeys":["pod-template-hash"]}}`)
	w.running("web", 2, labels.Set{"version": "2"})
	w.reports(policy, scheduling.ConditionRolloutBlocked, "")
}
