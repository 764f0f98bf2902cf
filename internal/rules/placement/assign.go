package placement

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// lowestCost is the deletion cost outside all units and over a limit. In a unit, the cost is its priority.
const lowestCost = -1

// Assignment is where a bound pod stands under a policy.
type Assignment struct {
	Pod  *corev1.Pod
	Rank int
	// Over is set for the pods by which a unit exceeds its MaxCount.
	Over bool
}

// Assign places the pods that the policy governs and counts, and whose node is known.
// Pods share a limit if they have the same Peers.
func (p *Policy) Assign(pods []corev1.Pod, nodeLabels func(name string) (map[string]string, bool)) []Assignment {
	var assignments []Assignment
	ranks := map[string]int{}
	for i := range pods {
		pod := &pods[i]
		if pod.Spec.NodeName == "" || !p.Governs(pod) || !p.Counts(pod) {
			continue
		}
		rank, known := ranks[pod.Spec.NodeName]
		if !known {
			node, exists := nodeLabels(pod.Spec.NodeName)
			if !exists {
				continue
			}
			rank = p.Rank(node)
			ranks[pod.Spec.NodeName] = rank
		}
		assignments = append(assignments, Assignment{Pod: pod, Rank: rank})
	}
	slices.SortFunc(assignments, func(a, b Assignment) int {
		return cmp.Or(cmp.Compare(precedence(b.Pod), precedence(a.Pod)),
			a.Pod.CreationTimestamp.Compare(b.Pod.CreationTimestamp.Time), cmp.Compare(a.Pod.Name, b.Pod.Name))
	})
	type limit struct {
		rank  int
		group string
	}
	taken := map[limit]int{}
	for i := range assignments {
		if s := &assignments[i]; p.Limited(s.Rank) {
			l := limit{s.Rank, p.Peers(s.Pod).String()}
			taken[l]++
			s.Over = taken[l] > p.Units[s.Rank].MaxCount
		}
	}
	return assignments
}

// precedence orders pods by their right to a place. A pod that has one keeps it, so who is over
// doesn't depend on when an older pod was bound. A user's cost can't mark a pod as over, and a
// pod that is leaving must not push out one that stays.
func precedence(pod *corev1.Pod) int {
	cost, set := pod.Annotations[corev1.PodDeletionCost]
	switch {
	case pod.DeletionTimestamp != nil:
		return 0
	case UserSetCost(pod):
		return 3
	case set && cost != strconv.Itoa(lowestCost):
		return 2
	}
	return 1
}

// Cost is the deletion cost of a pod where it stands. It fits an int32, as a priority does.
func (p *Policy) Cost(s Assignment) int {
	if s.Over || s.Rank == p.Outside() {
		return lowestCost
	}
	return p.Units[s.Rank].Priority
}

// UserSetCost reports whether a pod has a deletion cost other than the one that Tare last wrote.
func UserSetCost(pod *corev1.Pod) bool {
	cost, set := pod.Annotations[corev1.PodDeletionCost]
	return set && cost != pod.Annotations[model.KeyDeletionCost]
}
