package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

// Vacancies is the places that a policy's limits leave. Pods take them one after another, as the extender would give them.
type Vacancies struct {
	policy      *Policy
	assignments []Assignment
	occupancy   *Occupancy
	// profileLabel is empty with power management off.
	profileLabel string
	ranks        map[*corev1.Node]int
}

// Vacancies takes the policy's assignments. profileLabel keeps performance pods from capped nodes, unless it is empty.
func (p *Policy) Vacancies(assignments []Assignment, profileLabel string) *Vacancies {
	v := &Vacancies{policy: p, assignments: assignments, occupancy: NewOccupancy(p), profileLabel: profileLabel, ranks: map[*corev1.Node]int{}}
	for _, a := range assignments {
		v.occupancy.addAt(a.Pod, a.Rank, +1)
	}
	return v
}

// Candidates lists the pods for which a unit of higher priority is under its limit, those in the worst unit first.
func (v *Vacancies) Candidates() (candidates []Assignment) {
	for _, a := range slices.Backward(v.assignments) {
		if a.Pod.DeletionTimestamp == nil && Replaceable(a.Pod) && len(v.open(a.Pod, v.policy.Above(a.Rank))) > 0 {
			candidates = append(candidates, a)
		}
	}
	slices.SortStableFunc(candidates, func(a, b Assignment) int { return cmp.Compare(b.Rank, a.Rank) })
	return candidates
}

// open lists the ranks before end that admit a pod.
func (v *Vacancies) open(pod *corev1.Pod, end int) (ranks []int) {
	counts := v.occupancy.Around(pod)
	for rank := range end {
		if v.policy.Admits(rank, counts) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// Serve gives the policy's pending pods their places, since the scheduler comes to them first. A nominated pod has its place already, with or without room.
func (v *Vacancies) Serve(room *fit.Cluster, pods []corev1.Pod, nodeLabels func(name string) (map[string]string, bool)) {
	for i := range pods {
		pod := &pods[i]
		if !Waits(pod) || !v.policy.Governs(pod) {
			continue
		}
		if node, nominated := nodeLabels(pod.Status.NominatedNodeName); nominated {
			v.occupancy.Add(pod, node, +1)
		} else {
			v.Take(room, fit.Pod{Pod: pod}, v.policy.Outside())
		}
	}
}

// Find names the best unit above a rank that has both quota and a node with room for a pod.
func (v *Vacancies) Find(room *fit.Cluster, pod fit.Pod, from int) (unit Unit, found bool) {
	rank, found := v.search(pod, from, func(allowed func(*corev1.Node) bool) bool { return room.Fits(pod, allowed) })
	if found {
		unit = v.policy.Units[rank]
	}
	return unit, found
}

// Take is Find, and uses up the place and the room.
func (v *Vacancies) Take(room *fit.Cluster, pod fit.Pod, from int) bool {
	rank, found := v.search(pod, from, func(allowed func(*corev1.Node) bool) bool {
		_, fits := room.PlaceWhere(pod, allowed)
		return fits
	})
	if found {
		v.occupancy.addAt(pod.Pod, rank, +1)
	}
	return found
}

func (v *Vacancies) search(pod fit.Pod, from int, fits func(allowed func(*corev1.Node) bool) bool) (rank int, found bool) {
	for _, rank := range v.open(pod.Pod, v.policy.Above(from)) {
		allowed := func(node *corev1.Node) bool {
			return v.rank(node) == rank && HasPowerFor(node, pod.Pod, v.profileLabel)
		}
		if fits(allowed) {
			return rank, true
		}
	}
	return 0, false
}

// HasPowerFor reports whether the extender would pass a node for its power profile. profileLabel is empty with power management off.
func HasPowerFor(node *corev1.Node, pod *corev1.Pod, profileLabel string) bool {
	profile := model.Profile(node.Labels[profileLabel])
	return profile != model.ProfileEco && profile != model.ProfileDraining || !AsksPerformance(pod)
}

func (v *Vacancies) rank(node *corev1.Node) int {
	rank, known := v.ranks[node]
	if !known {
		rank = v.policy.Rank(node.Labels)
		v.ranks[node] = rank
	}
	return rank
}

// Blockers lists the pods of other ReplicaSets that hold a pod's places in the units which are at their limit.
func (v *Vacancies) Blockers(pod *corev1.Pod) (blockers []Assignment) {
	own, counts, shares := replicaSet(pod), v.occupancy.Around(pod), v.policy.SharesLimits(pod)
	for _, a := range v.assignments {
		if other := replicaSet(a.Pod); own != "" && other != "" && other != own && v.policy.Limited(a.Rank) && !v.policy.Admits(a.Rank, counts) && shares(a.Pod) {
			blockers = append(blockers, a)
		}
	}
	return blockers
}

func replicaSet(pod *corev1.Pod) string {
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil && controller.Kind == model.KindReplicaSet {
		return controller.Name
	}
	return ""
}

// Above is the number of units with a higher priority than a rank's. Every unit is above the nodes in none.
func (p *Policy) Above(rank int) int {
	if rank == p.Outside() {
		return rank
	}
	return slices.IndexFunc(p.Units, func(u Unit) bool { return u.Priority == p.Units[rank].Priority })
}

// Replaceable reports whether a pod's controller would make another that can go elsewhere, and no work would start over.
func Replaceable(pod *corev1.Pod) bool {
	return fit.ControlledBy(pod, model.KindReplicaSet, model.KindStatefulSet, model.KindReplicationController)
}

// Waits reports whether a pod is the scheduler's to place now.
func Waits(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && !fit.Finished(pod) && len(pod.Spec.SchedulingGates) == 0
}
