package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/tare-k8s/tare/internal/model"
)

// Search looks for nodes for one pod, or for replicas that share their Rules. It follows the cluster as pods and nodes are added.
type Search struct {
	cluster  *Cluster
	rules    *Rules
	required nodeaffinity.RequiredNodeAffinity
	// begun is false until a node has had room, since the other pods don't matter before.
	begun, tied bool
	// bindings and nodes count those of the cluster that it has taken in.
	bindings, nodes int
	near            near
	spreads         []spread
}

// Search begins one.
func (c *Cluster) Search(pod *Rules) *Search { return &Search{cluster: c, rules: pod} }

// Obstacle names the first thing that keeps the pod from a node; else it is empty. The node need not be in the cluster yet.
func (s *Search) Obstacle(n *Node, requests model.Resources) model.Code {
	if lacks := n.lacks(s.rules, requests); lacks != "" {
		return lacks
	}
	s.catchUp()
	switch {
	case !s.rules.Tolerates(n.object), !s.selects(n.object), !s.nearSought(n.object):
		return model.BoundAffinity
	case !n.hasPorts(s.rules.ports):
		return model.BoundHostPort
	case s.tied, !n.mounts(s.rules.pod):
		return model.BoundVolume
	case s.breaksAntiAffinity(n.object):
		return model.BoundAntiAffinity
	case !s.withinSkew(n.object):
		return model.BoundSpread
	}
	return ""
}

// Suits reports whether a node has the room, the labels and the taints for the pod, whatever its neighbours are.
func (s *Search) Suits(n *Node, requests model.Resources) bool {
	s.catchUp()
	return n.lacks(s.rules, requests) == "" && s.rules.Tolerates(n.object) && s.selects(n.object)
}

func (s *Search) selects(node *corev1.Node) bool {
	matches, err := s.required.Match(node)
	return matches && err == nil
}

func (s *Search) catchUp() {
	c, pod := s.cluster, s.rules.pod
	if !s.begun {
		s.begun, s.tied, s.required, s.spreads = true, c.tied(pod), nodeaffinity.GetRequiredNodeAffinity(pod.Pod), spreadsOf(pod.Pod)
		s.near = near{closed: map[domain]bool{}, open: map[domain]bool{}}
		for _, i := range s.related() {
			s.note(c.bindings[i])
		}
		s.bindings = len(c.bindings)
	}
	if s.bindings == len(c.bindings) && s.nodes == len(c.nodes) {
		return
	}
	for _, other := range c.bindings[s.bindings:] {
		s.note(other)
	}
	for i := range s.spreads {
		s.spreads[i].fresh = false
	}
	s.bindings, s.nodes = len(c.bindings), len(c.nodes)
}

// related lists, each once, the bindings that the pod's selectors may match, and those whose own may match it.
func (s *Search) related() []int32 {
	ix := s.cluster.indexed()
	bindings := ix.avoiders(s.rules.pod.Labels)
	for _, t := range slices.Concat(s.rules.antiAffinity, s.rules.seeks) {
		bindings = append(bindings, ix.candidates(t.pods)...)
	}
	for i := range s.spreads {
		bindings = append(bindings, ix.candidates(s.spreads[i].peers)...)
	}
	slices.Sort(bindings)
	return slices.Compact(bindings)
}

func (s *Search) note(other binding) {
	if other.counts(s.rules.pod.Pod) {
		node := s.cluster.nodes[other.node].object
		s.noteAffinity(other.Rules, node)
		s.noteSpread(other.pod.Pod, node)
	}
}
