package placement_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// ranked is a pod with a PriorityClass of its own.
func (w *world) ranked(app string, priority int32, cores string) *corev1.Pod {
	w.create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: w.namespace + app}, Value: priority})
	pod := w.pod(app, second)
	pod.Spec.PriorityClassName, pod.Spec.Containers[0].Resources.Requests = w.namespace+app, sim.Resources(cores, "1Gi")
	testenv.Eventually(w.T, "the API server to know the PriorityClass", func() bool {
		return w.kube.Client.Create(w.Context(), pod.DeepCopy(), client.DryRunAll) == nil
	})
	return pod
}

// onePlace lets one pod run, in the unit "a", of all that are not of the app "training".
func (w *world) onePlace() {
	w.policy("one", scheduling.ResourcePolicySpec{
		PodSelector: metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"training"}}}},
		Strategy:    scheduling.StrategyRequired, Units: []scheduling.Unit{unit("a", 1, 1)},
	})
}

// replicate makes bare pods, which nothing replaces.
func (w *world) replicate(pod *corev1.Pod, count int) {
	for i := range count {
		replica := pod.DeepCopy()
		replica.Name = fmt.Sprint(pod.Name, "-", i)
		w.create(replica)
	}
}

func (w *world) leaving(app string) []corev1.Pod {
	return slices.DeleteFunc(w.pods(app), func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil })
}

// tried waits until the scheduler has failed to place each pod of an app.
func (w *world) tried(app string) {
	testenv.Eventually(w.T, "each pod of "+app+" to be tried", func() bool {
		return !slices.ContainsFunc(w.pods(app), func(pod corev1.Pod) bool { return len(pod.Status.Conditions) == 0 })
	})
}

// finish ends an app's one terminating pod, which has no kubelet to do that.
func (w *world) finish(app string) {
	w.Helper()
	testenv.Eventually(w.T, "a pod of "+app+" to be evicted", func() bool { return len(w.leaving(app)) > 0 })
	leaving := w.leaving(app)
	if len(leaving) != 1 {
		w.Fatalf("%d pods of %s were evicted for one place", len(leaving), app)
	}
	w.check(w.kube.Client.Delete(w.Context(), &leaving[0], client.GracePeriodSeconds(0)))
}

func TestANominatedPodHoldsItsPlace(t *testing.T) {
	w := newWorld(t)
	w.register(w.nodes("a", 6))
	w.onePlace()
	applier := w.lead()
	w.replicate(w.ranked("training", 1, "8"), 6)
	w.lands("training", split{"a": 6})
	w.replicate(w.ranked("urgent", 3, "8"), 6)
	w.tried("urgent")

	t.Log("a new leader keeps the place too, from a pod that needs no room")
	applier.Kill()
	w.lead()
	w.create(w.ranked("small", 2, "0"))
	w.waits("small", "has reached its maxCount of 1")
	w.finish("training")
	w.lands("urgent", split{"a": 1, "pending": 5})
	if left, leaving := len(w.pods("training")), len(w.leaving("training")); left != 5 || leaving != 0 {
		t.Errorf("%d training pods are left, and %d of them are evicted", left, leaving)
	}
}

func TestAHigherPriorityTakesAPlaceWithinTheBudget(t *testing.T) {
	w := newWorld(t)
	w.boot(w.nodes("a", 1))
	w.onePlace()
	applier := w.lead("--poll-interval", "200ms")
	w.deploy(w.ranked("low", 1, "1"), 1)
	w.running("low", 1, nil)
	budget := w.budget("low")
	w.create(w.ranked("urgent", 2, "1"))
	w.awaitEvictions(applier, "refused", string(model.CodeBudget))

	t.Log("a pause evicts nothing")
	w.control("pause")
	w.check(w.kube.Client.Delete(t.Context(), budget))
	w.create(w.ranked("late", 2, "1"))
	w.tried("late")
	w.running("low", 1, nil)
	w.check(w.kube.Client.Delete(t.Context(), w.pod("late", second)))
	w.control("resume")
	w.lands("urgent", split{"a": 1})
	w.waits("low", "has reached its maxCount of 1")
	if n := w.evictions(applier, "applied", "preempted"); n != 1 {
		t.Errorf("%d pods were evicted for one place", n)
	}
}

func TestAPodThatLacksBothPlaceAndRoomEvictsNoMoreThanItNeeds(t *testing.T) {
	for name, c := range map[string]struct {
		cores        string
		trainingLeft int
	}{"the holder's room is enough": {"4", 1}, "it is not": {"8", 0}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.boot(w.nodes("a", 1))
			w.onePlace()
			w.lead()
			// For room alone, the scheduler would choose the training pod.
			w.create(w.ranked("training", 1, "4"))
			w.deploy(w.ranked("low", 2, "4"), 1)
			w.running("training", 1, nil)
			w.running("low", 1, nil)
			w.create(w.ranked("urgent", 3, c.cores))
			w.running("urgent", 1, nil)
			w.lands("low", split{"pending": 1})
			w.running("training", c.trainingLeft, nil)
		})
	}
}

func TestNoPodIsEvictedUnlessItsBudgetLetsEnoughGo(t *testing.T) {
	w := newWorld(t)
	w.boot(w.nodes("a", 1))
	applier := w.lead("--poll-interval", "200ms")
	w.deploy(w.ranked("low", 1, "1"), 2)
	w.running("low", 2, nil)
	budget := w.budget("low")
	w.patch(budget, `{"spec":{"maxUnavailable":1}}`)
	testenv.Eventually(t, "the budget to let one pod go", func() bool {
		w.check(w.kube.Client.Get(t.Context(), client.ObjectKeyFromObject(budget), budget))
		return budget.Status.DisruptionsAllowed == 1
	})
	// The pods are older than the limit, so both must go.
	w.onePlace()
	w.awaitPolicies()
	w.create(w.ranked("urgent", 2, "1"))
	w.awaitEvictions(applier, "refused", string(model.CodeBudget))
	if n := w.evictions(applier, "applied", "preempted"); n != 0 {
		t.Fatalf("%d pods were evicted, and left no place", n)
	}
	w.patch(budget, `{"spec":{"maxUnavailable":2}}`)
	w.lands("urgent", split{"a": 1})
}

func TestAPodWhoseReplacementWouldIgnoreTheLimitKeepsItsPlace(t *testing.T) {
	w := newWorld(t)
	w.boot(w.nodes("a", 1))
	w.onePlace()
	low := w.ranked("low", 1, "1")
	low.Spec.SchedulerName = corev1.DefaultSchedulerName
	w.deploy(low, 1)
	w.running("low", 1, nil)
	applier := w.lead()
	w.create(w.ranked("urgent", 2, "1"))
	w.tried("urgent")
	if n := w.evictions(applier, "applied", "preempted"); n != 0 {
		t.Errorf("%d pods were evicted, whose replacements come straight back", n)
	}
}
