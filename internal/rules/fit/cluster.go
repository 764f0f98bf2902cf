package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/model"
)

// Cluster places pods one after another, so that no two count on the same free resources.
type Cluster struct {
	nodes      []Node
	namespaces map[string]labels.Set
	// Spare are nodes that an autoscaler could bring. Their zones count for a spread, as they do for the autoscaler.
	Spare []*corev1.Node
	// bindings has every pod, in the order in which they came.
	bindings []binding
	index    index
	added    int
}

// binding is a pod on a node, or with no Rules one that has left it.
type binding struct {
	*Rules
	node int
}

// counts reports whether the binding's pod is there, and is not the one that is being placed.
func (s binding) counts(placed *corev1.Pod) bool {
	return s.Rules != nil && (placed.UID == "" || s.pod.UID != placed.UID)
}

// NewCluster tries the nodes in the order given. namespaces holds the labels of each.
func NewCluster(nodes []Node, namespaces map[string]labels.Set) *Cluster {
	c := &Cluster{namespaces: namespaces}
	for _, n := range nodes {
		c.Add(n)
	}
	return c
}

// Add appends a node, and gives its number.
func (c *Cluster) Add(n Node) int {
	for _, resident := range n.residents {
		c.bindings = append(c.bindings, binding{resident, len(c.nodes)})
	}
	c.nodes = append(c.nodes, n)
	return len(c.nodes) - 1
}

// Node is the one of a number. It is valid until the next is added.
func (c *Cluster) Node(number int) *Node { return &c.nodes[number] }

// Put binds a pod to a node, whether or not it fits.
func (c *Cluster) Put(number int, pod *Rules, requests model.Resources) {
	c.nodes[number].take(pod, requests)
	c.bindings = append(c.bindings, binding{pod, number})
}

// Clone is a cluster in which pods can be placed without changing this one.
func (c *Cluster) Clone() *Cluster {
	return &Cluster{nodes: slices.Clone(c.nodes), namespaces: c.namespaces, Spare: c.Spare, bindings: slices.Clone(c.bindings), added: c.added}
}

// Added counts the nodes that an autoscaler would have to bring.
func (c *Cluster) Added() int { return c.added }

// Place puts a pod on the first node that it fits, other than the one that it is bound to.
// The room on its old node stays taken, since the pods that stay there need it.
func (c *Cluster) Place(pod Pod) (node string, fits bool) {
	return c.PlaceWhere(pod, func(*corev1.Node) bool { return true })
}

// PlaceWhere is Place among the nodes that are allowed.
func (c *Cluster) PlaceWhere(pod Pod, allowed func(*corev1.Node) bool) (node string, fits bool) {
	rules := rulesOf(pod)
	i := c.first(rules, allowed)
	if i < 0 {
		return "", false
	}
	for j, s := range c.bindings {
		if !s.counts(pod.Pod) {
			c.bindings[j].Rules = nil
		}
	}
	c.Put(i, rules, rules.requests)
	return c.nodes[i].object.Name, true
}

// Fits reports whether PlaceWhere would succeed.
func (c *Cluster) Fits(pod Pod, allowed func(*corev1.Node) bool) bool {
	return c.first(rulesOf(pod), allowed) >= 0
}

// first is the number of a node, or -1.
func (c *Cluster) first(rules *Rules, allowed func(*corev1.Node) bool) int {
	search := c.Search(rules)
	for i := range c.nodes {
		n := &c.nodes[i]
		if n.object.Name != rules.pod.Spec.NodeName && Schedulable(n.object) && allowed(n.object) && search.Obstacle(n, rules.requests) == "" {
			return i
		}
	}
	return -1
}

// PlaceOnNewNode is for a pod that fits on no node. It adds one like the pod's own, with only DaemonSets
// and static pods on it, if the pod fits there.
func (c *Cluster) PlaceOnNewNode(pod Pod) bool {
	own := slices.IndexFunc(c.nodes, func(n Node) bool { return n.object.Name == pod.Spec.NodeName })
	if own < 0 {
		return false
	}
	node := NewNode(c.nodes[own].object, nil, model.Resources{})
	for _, resident := range c.nodes[own].residents {
		if ControlledBy(resident.pod.Pod, model.KindDaemonSet, "Node") {
			node = node.With(resident, resident.requests)
		}
	}
	grown := c.Clone()
	grown.Add(node.Another(c.added))
	if _, fits := grown.Place(pod); !fits {
		return false
	}
	grown.added++
	*c = *grown
	return true
}
