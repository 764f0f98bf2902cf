package placement

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/rules/fit"
)

func TestYielding(t *testing.T) {
	holder := func(name string, priority int32, created int64) Holder {
		return Holder{Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(created, 0)}, Spec: corev1.PodSpec{Priority: &priority}}}
	}
	leaving, nominated := holder("leaving", 9, 0), holder("nominated", 3, 0)
	leaving.DeletionTimestamp, nominated.Nominated = &metav1.Time{}, true
	all := []Holder{holder("equal", 5, 0), holder("middle", 2, 9), holder("old", 1, 1), holder("new", 1, 2), nominated, leaving}
	for priority, want := range map[int32][]string{5: {"leaving", "nominated", "new", "old", "middle"}, 1: nil} {
		var got []string
		for _, h := range Yielding(holder("pod", priority, 0).Pod, all) {
			got = append(got, h.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("to priority %d yield %v, want %v", priority, got, want)
		}
	}
}

func TestAPreemptingPodLeavesNoVacancy(t *testing.T) {
	p := &Policy{pods: labels.Everything(), Units: []Unit{{MaxCount: 1, Nodes: labels.SelectorFromSet(labels.Set{"name": "reserved"})}}}
	nodeLabels := func(name string) (map[string]string, bool) { return map[string]string{"name": name}, name != "" }
	owner := []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}}
	for nominated, want := range map[string]int{"": 1, "spot": 1, "reserved": 0} {
		pods := []corev1.Pod{
			{ObjectMeta: metav1.ObjectMeta{OwnerReferences: owner}, Spec: corev1.PodSpec{NodeName: "spot"}},
			{Status: corev1.PodStatus{NominatedNodeName: nominated}},
		}
		v := p.Vacancies(p.Assign(pods, nodeLabels), "")
		// No node has room for the pending pod yet.
		v.Serve(fit.NewCluster(nil, nil), pods, nodeLabels)
		if got := len(v.Candidates()); got != want {
			t.Errorf("beside a pod nominated to %q, %d pods have a better place, want %d", nominated, got, want)
		}
	}
}

func TestOnlyEqualOffersOfOtherNodesAreASample(t *testing.T) {
	type offer struct {
		shape       string
		first, size int
	}
	for name, c := range map[string]struct {
		offers []offer
		want   int
	}{
		"a window that moves on": {[]offer{{"a", 0, 100}, {"a", 100, 100}, {"a", 200, 100}}, 100},
		"and then a rare pod":    {[]offer{{"a", 0, 100}, {"a", 100, 100}, {"a", 200, 100}, {"b", 0, 7}}, 100},
		"and then all nodes":     {[]offer{{"a", 0, 100}, {"a", 100, 100}, {"a", 200, 100}, {"a", 0, 300}}, 0},
		"one node for another":   {[]offer{{"a", 0, 100}, {"a", 1, 100}, {"a", 2, 100}}, 0},
		"nodes that fill":        {[]offer{{"a", 0, 120}, {"a", 10, 110}, {"a", 20, 100}}, 0},
		"pools of the same size": {[]offer{{"a", 0, 100}, {"b", 100, 100}, {"a", 0, 100}}, 0},
		"zones of the same size": {[]offer{{"", 0, 100}, {"", 100, 100}, {"", 0, 100}}, 0},
		"too few to be a sample": {[]offer{{"a", 0, 99}, {"a", 100, 99}, {"a", 200, 99}}, 0},
	} {
		var offers Offers
		got := 0
		for _, o := range c.offers {
			var nodes []string
			for i := range o.size {
				nodes = append(nodes, fmt.Sprint(o.first+i))
			}
			got = offers.Note(o.shape, nodes)
		}
		if got != c.want {
			t.Errorf("%s: a sample of %d, want %d", name, got, c.want)
		}
	}
}

func TestAUnitOfEqualPriorityIsNoBetter(t *testing.T) {
	p := &Policy{Units: []Unit{{Priority: 2}, {Priority: 2}, {Priority: 0}}}
	for rank, want := range []int{0, 0, 2, 3} {
		if got := p.Above(rank); got != want {
			t.Errorf("%d units are above rank %d, want %d", got, rank, want)
		}
	}
}
