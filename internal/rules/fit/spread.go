package fit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// spread is one topology spread constraint that the scheduler must keep.
type spread struct {
	*corev1.TopologySpreadConstraint
	peers  labels.Selector
	counts map[string]int32
	// most is how many peers a domain may have before the pod joins it. It holds while fresh.
	most  int32
	fresh bool
}

func spreadsOf(pod *corev1.Pod) (hard []spread) {
	for i := range pod.Spec.TopologySpreadConstraints {
		if c := &pod.Spec.TopologySpreadConstraints[i]; c.WhenUnsatisfiable == corev1.DoNotSchedule {
			hard = append(hard, spread{TopologySpreadConstraint: c, peers: peersOf(pod, *c), counts: map[string]int32{}})
		}
	}
	return hard
}

// takesPart reports whether a node's domain counts for a constraint.
func (s *Search) takesPart(c *spread, node *corev1.Node) bool {
	for i := range s.spreads {
		if _, ok := node.Labels[s.spreads[i].TopologyKey]; !ok {
			return false
		}
	}
	return (ptr.Deref(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyIgnore || s.selects(node)) &&
		(ptr.Deref(c.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyIgnore || s.rules.Tolerates(node))
}

// noteSpread takes in another pod, and its node.
func (s *Search) noteSpread(other *corev1.Pod, node *corev1.Node) {
	for i := range s.spreads {
		c := &s.spreads[i]
		if other.Namespace == s.rules.pod.Namespace && other.DeletionTimestamp == nil && c.peers.Matches(labels.Set(other.Labels)) && s.takesPart(c, node) {
			c.counts[node.Labels[c.TopologyKey]]++
		}
	}
}

func (s *Search) withinSkew(node *corev1.Node) bool {
	for i := range s.spreads {
		c := &s.spreads[i]
		if !c.fresh {
			if c.most, c.fresh = c.MaxSkew+s.fewestPeers(c), true; c.peers.Matches(labels.Set(s.rules.pod.Labels)) {
				c.most--
			}
		}
		if value, ok := node.Labels[c.TopologyKey]; !ok || c.counts[value] > c.most {
			return false
		}
	}
	return true
}

// fewestPeers is the count in the emptiest domain, or 0 if there are too few domains.
func (s *Search) fewestPeers(c *spread) int32 {
	if len(c.counts) < int(ptr.Deref(c.MinDomains, 1)) {
		return 0
	}
	for _, nodes := range s.cluster.domainsOf(c.TopologyKey) {
		if c.counts[nodes[0].Labels[c.TopologyKey]] == 0 && slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return s.takesPart(c, node) }) {
			return 0
		}
	}
	return slices.Min(slices.Collect(maps.Values(c.counts)))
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
