package extender

import (
	"context"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	clocktesting "k8s.io/utils/clock/testing"
)

type willingPreemptor struct{}

func (willingPreemptor) MayEvict(_ context.Context, _, _ *corev1.Pod, _ []*corev1.Pod) bool {
	return true
}
func (willingPreemptor) Evict(context.Context, *corev1.Pod, string) bool { return true }

func TestASchedulerThatLagsEvictsNoSecondPodForTheSameRoom(t *testing.T) {
	namespace := newNamespace(t)
	e, clock := attached(t, namespace), clocktesting.NewFakeClock(time.Now())
	e.Clock, e.Preemptor = clock, willingPreemptor{}
	check(t, e.takeOver(t.Context()))
	furnish(e, tiers(namespace, 1))
	e.index.setPod(podOn("a1", namespace, "holder"))
	urgent := podOn("", namespace, "urgent")
	urgent.Spec.Priority = new(int32(1))
	expect := func(when, want string) {
		t.Helper()
		result := ask[extenderv1.ExtenderPreemptionResult](t, e, verbPreempt, extenderv1.ExtenderPreemptionArgs{
			Pod: urgent, NodeNameToMetaVictims: candidates{"a1": {Pods: []*extenderv1.MetaPod{{UID: "bystander"}}}},
		})
		if got := result.NodeNameToMetaVictims["a1"]; got == nil || !slices.EqualFunc(got.Pods, []string{want}, func(p *extenderv1.MetaPod, uid string) bool { return p.UID == uid }) {
			t.Errorf("%s, the victims are %s, want %s", when, encode(t, got), want)
		}
	}
	expect("at first", "holder")
	clock.Step(time.Second)
	expect("a second later", "holder")
	check(t, e.reserve(t.Context(), urgent, e.nomination(urgent, "a1")))
	expect("after the nomination is renewed", "holder")
	clock.Step(schedulerLag)
	expect("once the scheduler has caught up", "bystander")

	e.index.setPod(podOn("a1", namespace, "holder"))
	expect("for a further eviction", "holder")
	e.index.dropReservation(urgent.UID)
	expect("once the reservation has ended", "bystander")
}
