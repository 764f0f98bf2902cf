package resize

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/canary"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

var noon = time.Date(2025, 3, 12, 12, 0, 0, 0, time.UTC)

func cpu(m model.Millicores) model.Size { return model.Size{Requests: model.Resources{CPU: m}} }

// replicaSet is one owner, at noon and with the default soak of 5 minutes. It counts the pods that are read.
type replicaSet struct {
	pass
	pods  map[string]*corev1.Pod
	reads int
}

func newReplicaSet() *replicaSet {
	s := &replicaSet{pods: map[string]*corev1.Pod{}}
	r := &Controller{Config: new(config.Default()), canaryCache: canaryCache{cluster: s}}
	s.pass = pass{Controller: r, now: noon, snapshot: &plans.Snapshot{Run: 1, Through: noon.Add(-time.Minute)}}
	return s
}

func (s *replicaSet) PodsOf(live.Owner) []*corev1.Pod {
	s.reads += len(s.pods)
	return slices.SortedFunc(maps.Values(s.pods), func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
}

func (s *replicaSet) PodOf(_ live.Owner, name string) *corev1.Pod {
	s.reads++
	return s.pods[name]
}

// set makes or replaces a replica that has been Ready for an hour.
func (s *replicaSet) set(name string, m model.Millicores, changes ...func(*corev1.Pod)) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{UID: "set", Controller: new(true)}}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Resources: kube.Requirements(cpu(m))}}},
		Status: corev1.PodStatus{Conditions: []corev1.PodCondition{
			{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(noon.Add(-time.Hour))},
		}},
	}
	for _, change := range changes {
		change(pod)
	}
	s.pods[name] = pod
	s.canaryCache.touch(pod)
}

func (s *replicaSet) remove(name string) {
	pod := s.pods[name]
	delete(s.pods, name)
	s.canaryCache.touch(pod)
}

// ask is the verdict on a replica's step from one core.
func (s *replicaSet) ask(name string, to model.Millicores) canary.Siblings {
	proposal := &guard.Proposal{
		Subject:    guard.Subject{Pod: &model.Pod{Name: name}},
		Containers: []guard.Change{{Container: &model.Container{Name: "app"}, From: cpu(1000), To: cpu(to)}},
	}
	return s.canaryCache.judge(&s.pass, &pod{object: s.pods[name], proposal: proposal})
}

func stepped(ago time.Duration, from model.Millicores, canary, restarting bool) func(*corev1.Pod) {
	before := map[string]podsize.Before{"app": {Size: cpu(from), Restarting: restarting}}
	return podsize.State{Step: podsize.Step{At: noon.Add(-ago), Canary: canary, Before: before}}.Save
}

func unready(pod *corev1.Pod) { pod.Status.Conditions = nil }

func TestAVerdictFollowsEachChangeOfASibling(t *testing.T) {
	holdUntil := func(pod *corev1.Pod) {
		podsize.RecordIncidents(pod, map[string]model.Incidents{"app": {RollbackHold: model.RollbackHold{Until: noon.Add(time.Hour)}}}, noon)
	}
	s := newReplicaSet()
	for _, name := range []string{"a", "b", "c", "d"} {
		s.set(name, 1000)
	}
	for _, c := range []struct {
		what   string
		change func()
		want   canary.Siblings
	}{
		{"none has shrunk", func() {}, canary.Siblings{}},
		{"a canary soaks", func() { s.set("d", 500, stepped(0, 1000, true, false)) }, canary.Siblings{BusyUntil: noon.Add(5 * time.Minute)}},
		{"it is deleted", func() { s.remove("d") }, canary.Siblings{}},
		{"only the pod itself is small", func() { s.set("a", 500) }, canary.Siblings{}},
		{"so is another", func() { s.set("c", 500) }, canary.Siblings{Tried: true}},
		{"that takes its next step", func() { s.set("c", 250, stepped(0, 500, false, false)) }, canary.Siblings{Tried: true}},
		{"and loses readiness", func() { s.set("c", 250, stepped(0, 500, false, false), unready) }, canary.Siblings{Harmed: true}},
		{"the step is no longer watched", func() { s.now = noon.Add(15 * time.Minute) }, canary.Siblings{}},
		{"a step restarts its container", func() { s.set("c", 500, stepped(-15*time.Minute, 1000, false, true), unready) }, canary.Siblings{}},
		{"which is not Ready after the soak", func() { s.now = noon.Add(20 * time.Minute) }, canary.Siblings{Harmed: true}},
		{"it is rolled back", func() { s.set("c", 1000, holdUntil) }, canary.Siblings{Harmed: true}},
		{"the hold ends", func() { s.now = noon.Add(time.Hour) }, canary.Siblings{}},
		{"no run has seen a step", func() { s.set("c", 500, stepped(0, 1000, false, false)) }, canary.Siblings{}},
		{"one has", func() { s.snapshot = &plans.Snapshot{Run: 2, Through: noon.Add(5 * time.Minute)} }, canary.Siblings{Tried: true}},
	} {
		c.change()
		if got := s.ask("a", 500); got != c.want {
			t.Errorf("%s: %+v, want %+v", c.what, got, c.want)
		}
	}
}

func TestAShrinkOfAllReplicasReadsEachAFewTimes(t *testing.T) {
	const replicas = 1000
	s := newReplicaSet()
	s.set("canary", 500, stepped(10*time.Minute, 1000, true, false))
	for i := range replicas {
		s.set(fmt.Sprint("web-", i), 1000)
	}
	for i := range replicas {
		name := fmt.Sprint("web-", replicas-1-i)
		if v := s.ask(name, 500); !v.Tried || v.Harmed {
			t.Fatalf("%s: %+v", name, v)
		}
		s.set(name, 500, stepped(0, 1000, false, false))
	}
	if s.reads > 3*replicas {
		t.Errorf("%d pods were read for %d steps", s.reads, replicas)
	}
}
