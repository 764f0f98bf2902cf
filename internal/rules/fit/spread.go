package fit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// spread has a filter for each topology spread constraint that the scheduler must keep. selected is the pod's node affinity.
func (c *Cluster) spread(pod *corev1.Pod, selected filter) (filters []filter) {
	hard := slices.DeleteFunc(slices.Clone(pod.Spec.TopologySpreadConstraints), func(s corev1.TopologySpreadConstraint) bool {
		return s.WhenUnsatisfiable != corev1.DoNotSchedule
	})
	labelled := func(node *corev1.Node) bool {
		return !slices.ContainsFunc(hard, func(s corev1.TopologySpreadConstraint) bool {
			_, ok := node.Labels[s.TopologyKey]
			return !ok
		})
	}
	for _, s := range hard {
		takesPart := func(node *corev1.Node) bool {
			return labelled(node) &&
				(ptr.Deref(s.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyIgnore || selected(node)) &&
				(ptr.Deref(s.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyIgnore || tolerates(pod, node))
		}
		filters = append(filters, c.withinSkew(pod, s, takesPart))
	}
	return filters
}

func (c *Cluster) withinSkew(pod *corev1.Pod, s corev1.TopologySpreadConstraint, takesPart filter) filter {
	peers, counts := peersOf(pod, s), map[string]int32{}
	for i := range c.nodes {
		n := &c.nodes[i]
		if !takesPart(n.object) {
			continue
		}
		count := counts[n.object.Labels[s.TopologyKey]]
		for _, other := range n.pods {
			if other.UID != pod.UID && other.Namespace == pod.Namespace && other.DeletionTimestamp == nil && peers.Matches(labels.Set(other.Labels)) {
				count++
			}
		}
		counts[n.object.Labels[s.TopologyKey]] = count
	}
	most := s.MaxSkew
	if len(counts) >= int(ptr.Deref(s.MinDomains, 1)) {
		most += slices.Min(slices.Collect(maps.Values(counts)))
	}
	if peers.Matches(labels.Set(pod.Labels)) {
		most--
	}
	return func(node *corev1.Node) bool {
		value, ok := node.Labels[s.TopologyKey]
		return ok && counts[value] <= most
	}
}

// peersOf selects the pods that a constraint counts. Before Kubernetes 1.34, its matchLabelKeys are not in its selector.
func peersOf(pod *corev1.Pod, s corev1.TopologySpreadConstraint) labels.Selector {
	peers := selectorOr(s.LabelSelector, labels.Everything())
	for _, key := range s.MatchLabelKeys {
		if value, ok := pod.Labels[key]; ok {
			same, _ := labels.SelectorFromValidatedSet(labels.Set{key: value}).Requirements()
			peers = peers.Add(same...)
		}
	}
	return peers
}
