package placement_test

import (
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulingcorev1 "k8s.io/component-helpers/scheduling/corev1"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// The judge is the scheduler's own matcher.
func TestAffinityAdmitsExactlyTheNodesOfBoth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	someLabels := func(most int) map[string]string {
		set := map[string]string{}
		for range random.IntN(most + 1) {
			set[pick("a", "b", "c")] = pick("x", "y", "")
		}
		return set
	}
	somePolicy := func() *placement.Policy {
		var object scheduling.ResourcePolicy
		for range 1 + random.IntN(3) {
			selector := metav1.LabelSelector{MatchLabels: someLabels(1)}
			for range random.IntN(3) {
				e := metav1.LabelSelectorRequirement{Key: pick("a", "b", "c"), Operator: metav1.LabelSelectorOperator(pick("In", "NotIn", "Exists", "DoesNotExist"))}
				if e.Operator == metav1.LabelSelectorOpIn || e.Operator == metav1.LabelSelectorOpNotIn {
					e.Values = []string{pick("x", "y"), pick("y", "")}
				}
				selector.MatchExpressions = append(selector.MatchExpressions, e)
			}
			object.Spec.Units = append(object.Spec.Units, scheduling.Unit{NodeSelector: selector})
		}
		p, err := placement.Compile(&object)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	admits := func(terms placement.Terms, node *corev1.Node) bool {
		matches, err := schedulingcorev1.MatchNodeSelectorTerms(node, &corev1.NodeSelector{NodeSelectorTerms: terms})
		if err != nil {
			t.Fatal(err)
		}
		return matches || terms == nil
	}
	byName := corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{"n"}}}}
	for range 1000 {
		policy := somePolicy()
		own := append(somePolicy().Affinity(), []placement.Terms{nil, {{}}, {byName}}[random.IntN(3)]...)
		both := own.And(policy.Affinity())
		if !both.And(policy.Affinity()).Equal(both) {
			t.Fatalf("%v changes when joined again with %v", both, policy.Affinity())
		}
		for range 10 {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: pick("n", "m"), Labels: someLabels(4)}}
			if want := admits(own, node) && policy.Rank(node.Labels) != policy.Outside(); admits(both, node) != want {
				t.Fatalf("%v and %v gave %v, which is wrong about %v", own, policy.Affinity(), both, node.Labels)
			}
		}
	}
}
