package evict

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/eviction"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

var (
	noon = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	web  = model.Workload{Namespace: "ns", Kind: "Deployment", Name: "web"}
)

// replica is a Ready pod, created so many seconds after noon.
func replica(name, node string, second int, changes ...func(*corev1.Pod)) *corev1.Pod {
	created := metav1.NewTime(noon.Add(time.Duration(second) * time.Second))
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), CreationTimestamp: created},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app"}}},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
	for _, change := range changes {
		change(pod)
	}
	return pod
}

func unready(pod *corev1.Pod)     { pod.Status.Conditions = nil }
func terminating(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(noon)) }

func TestWhatAnEvictionHoldsBack(t *testing.T) {
	evicted, sibling := replica("evicted", "n", 0), replica("sibling", "n", 0)
	r := newRecord(evicted, web, []*corev1.Pod{evicted, sibling}, noon)
	const later = eviction.Remembered + time.Minute
	for name, c := range map[string]struct {
		other          *corev1.Pod
		age            time.Duration
		unsized, fits  bool
		node, workload model.Code
		soon, over     bool
	}{
		"still terminating":                 {other: replica("evicted", "n", 0, terminating), workload: model.CodeWorkloadBusy, soon: true},
		"the replacement isn't Ready":       {other: replica("new", "m", 5, unready), workload: model.CodeWorkloadBusy, soon: true},
		"for too long to wait":              {other: replica("new", "m", 5, unready), age: time.Hour, workload: model.CodeWorkloadBusy},
		"replaced":                          {other: replica("new", "m", 5)},
		"replaced within the second":        {other: replica("new", "m", 0)},
		"forgotten in time":                 {other: replica("new", "m", 5), age: later, over: true},
		"but not while unsized":             {other: replica("new", "m", 5), age: later, unsized: true},
		"came back, and the shortage lasts": {other: replica("new", "n", 5), age: later, node: model.CodeCameBack},
		"came back, and the node has fit":   {other: replica("new", "n", 5), age: later, fits: true, node: model.CodeCameBack, over: true},
		"the eviction may be on its way":    {other: evicted, age: 30 * time.Second, workload: model.CodeWorkloadBusy, soon: true},
		"the eviction never happened":       {other: evicted, age: 61 * time.Second, workload: model.CodeWorkloadBusy, soon: true, over: true},
	} {
		t.Run(name, func(t *testing.T) {
			a, now := r.follow([]*corev1.Pod{sibling, c.other}), noon.Add(c.age)
			a.ToBeSized = c.unsized
			why, soon := history{a}.blocksPod(sibling, web, false, now)
			equal(t, "the workload", why.Code, c.workload)
			equal(t, "worth waiting", soon, c.soon)
			equal(t, "the node", history{a}.blocksNode("n", nil).Code, c.node)
			equal(t, "over", a.over(now, c.fits), c.over)
		})
	}

	replacement := replica("new", "m", 5)
	h := history{r.follow([]*corev1.Pod{replica("newer", "m", 9), replacement, sibling})}
	why, _ := h.blocksPod(replacement, web, false, noon)
	equal(t, "the replacement itself", why.Code, model.CodeReplacement)
	why, _ = h.blocksPod(replacement, web, true, noon)
	equal(t, "once it has outgrown its size", why.Code, "")
	why, _ = history{h[0].follow([]*corev1.Pod{sibling})}.blocksPod(sibling, web, false, noon)
	equal(t, "the workload, once its replacement has been scaled down", why.Code, "")
	equal(t, "a plan that still has the pod", h.blocksNode("n", []*model.PodPlan{{UID: "evicted"}}).Code, model.CodeNodeChanged)
	equal(t, "within the interval", h.limits(noon.Add(59*time.Second), time.Minute), true)
	equal(t, "after it", h.limits(noon.Add(time.Minute), time.Minute), false)
}

func TestAMoveBackWaitsForTheLastOneToBeBound(t *testing.T) {
	evicted := replica("evicted", "n", 0)
	r := newRecord(evicted, web, []*corev1.Pod{evicted}, noon)
	r.Better = 1
	for name, c := range map[string]struct {
		pods []*corev1.Pod
		want model.Code
	}{
		"a StatefulSet's pod ends slowly": {[]*corev1.Pod{replica("evicted", "n", 0, terminating)}, model.CodeRateLimited},
		"the scheduler is down":           {[]*corev1.Pod{replica("new", "", 5, unready)}, model.CodeRateLimited},
		"bound, and not yet Ready":        {[]*corev1.Pod{replica("new", "m", 5, unready)}, ""},
		"the workload is gone":            {nil, ""},
	} {
		other := model.Workload{Namespace: "ns", Kind: "Deployment", Name: "other"}
		equal(t, name, history{r.follow(c.pods)}.blocksMoveBack(other).Code, c.want)
	}
}

func TestAStatefulSetOfTwoRevisionsIsBeingRolledOut(t *testing.T) {
	of := func(name, revision string) *corev1.Pod {
		return replica(name, "n", 0, func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: model.KindStatefulSet, UID: "db", Controller: new(true)}}
			pod.Labels = map[string]string{appsv1.ControllerRevisionHashLabelKey: revision}
		})
	}
	equal(t, "one revision", rollout(of("a", "1"), []*corev1.Pod{of("b", "1")}).Code, "")
	equal(t, "two", rollout(of("a", "1"), []*corev1.Pod{of("b", "2")}).Code, model.CodeWorkloadBusy)
}

func TestDisruption(t *testing.T) {
	pod := replica("a", "n", 0, unready)
	for other, want := range map[*corev1.Pod]model.Code{
		replica("ready", "m", 0):                    "",
		replica("unready", "m", 0, unready):         model.CodeWorkloadBusy,
		replica("terminating", "m", 0, terminating): model.CodeWorkloadBusy,
	} {
		equal(t, other.Name, disruption(pod, []*corev1.Pod{pod, other}).Code, want)
	}
}

func TestProtection(t *testing.T) {
	annotate := func(key, value string) func(*guard.Subject) {
		return func(s *guard.Subject) { s.Pod.Annotations = map[string]string{key: value} }
	}
	for name, c := range map[string]struct {
		change func(*guard.Subject)
		want   model.Code
	}{
		"safe to evict":     {annotate(model.KeySafeToEvict, "true"), ""},
		"not safe to evict": {annotate(model.KeySafeToEvict, "false"), model.CodeProtected},
		"do not disrupt":    {annotate(model.KeyDoNotDisrupt, "true"), model.CodeProtected},
		"do disrupt":        {annotate(model.KeyDoNotDisrupt, "false"), ""},
		"no-eviction":       {annotate(model.KeyEvictionRanking, "no-eviction"), model.CodeProtected},
		"recommend mode":    {annotate(model.KeyMode, "recommend"), model.CodeModeOff},
		"paused":            {func(s *guard.Subject) { s.ClusterPaused = true }, model.CodeModeOff},
		"ownerless":         {func(s *guard.Subject) { s.Pod.Owners = nil }, model.CodeProtected},
		"of a DaemonSet":    {func(s *guard.Subject) { s.Pod.Owners[0].Kind = model.KindDaemonSet }, model.CodeProtected},
		"of a Job":          {func(s *guard.Subject) { s.Pod.Owners[0].Kind = model.KindJob }, model.CodeProtected},
		"pending":           {func(s *guard.Subject) { s.Pod.Phase = model.Pending }, model.CodeNotRunning},
		"never sized":       {func(s *guard.Subject) { s.Pod.Namespace = "tare" }, model.CodeProtected},
	} {
		s := guard.Subject{
			Pod:       &model.Pod{Phase: model.Running, Owners: []model.Ref{{Kind: "ReplicaSet"}}, Containers: []model.Container{{Name: "app"}}},
			Namespace: &model.Namespace{}, Config: &config.Sizing{Mode: model.ModeApply},
		}
		c.change(&s)
		equal(t, name, protection(s, "tare").Code, c.want)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}
