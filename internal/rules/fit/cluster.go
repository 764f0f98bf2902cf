package fit

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/tare-k8s/tare/internal/model"
)

// Cluster places pods one after another, so that no two count on the same free resources.
type Cluster struct {
	nodes      []Node
	namespaces map[string]labels.Set
	added      int
}

// NewCluster tries the nodes in the order given. namespaces holds the labels of each.
func NewCluster(nodes []Node, namespaces map[string]labels.Set) *Cluster {
	return &Cluster{nodes: slices.Clone(nodes), namespaces: namespaces}
}

// Clone is a cluster in which pods can be placed without changing this one.
func (c *Cluster) Clone() *Cluster { return &Cluster{slices.Clone(c.nodes), c.namespaces, c.added} }

// Added counts the nodes that an autoscaler would have to bring.
func (c *Cluster) Added() int { return c.added }

// filter reports whether one constraint lets a pod have a node.
type filter func(*corev1.Node) bool

func anyNode(*corev1.Node) bool { return true }

// Place puts a pod on the first node that it fits, other than the one that it is bound to.
func (c *Cluster) Place(pod Pod) (node string, fits bool) {
	requests, ports := Requests(pod.Pod), hostPorts(pod.Pod)
	var filters []filter
	for i := range c.nodes {
		n := &c.nodes[i]
		if n.object.Name == pod.Spec.NodeName || !Schedulable(n.object) || !tolerates(pod.Pod, n.object) ||
			!n.hasFree(requests) || !n.hasPorts(ports) || !n.mounts(pod) {
			continue
		}
		// They look at every pod, so they wait for a node with room.
		if filters == nil {
			filters = c.filters(pod)
		}
		if !slices.ContainsFunc(filters, func(passes filter) bool { return !passes(n.object) }) {
			c.move(pod.Pod, n)
			return n.object.Name, true
		}
	}
	return "", false
}

func (c *Cluster) filters(pod Pod) []filter {
	required, tied := nodeaffinity.GetRequiredNodeAffinity(pod.Pod), c.tied(pod)
	selected := func(node *corev1.Node) bool {
		matches, err := required.Match(node)
		return matches && err == nil
	}
	free := func(*corev1.Node) bool { return !tied }
	return append(c.spread(pod.Pod, selected), free, selected, c.affinity(pod.Pod), c.antiAffinity(pod.Pod))
}

// move leaves the room on the pod's old node taken, since the pods that stay there need it.
func (c *Cluster) move(pod *corev1.Pod, to *Node) {
	// Other clusters share a node's lists and maps.
	if from := c.node(pod.Spec.NodeName); from != nil {
		from.pods = slices.DeleteFunc(slices.Clone(from.pods), func(other *corev1.Pod) bool { return other.UID == pod.UID })
	}
	to.pods, to.ports, to.free, to.shuns = slices.Clip(to.pods), slices.Clip(to.ports), maps.Clone(to.free), maps.Clone(to.shuns)
	to.add(pod)
}

func (c *Cluster) node(name string) *Node {
	if i := slices.IndexFunc(c.nodes, func(n Node) bool { return n.object.Name == name }); i >= 0 {
		return &c.nodes[i]
	}
	return nil
}

// others yields every pod but the one that is being placed, with its node.
func (c *Cluster) others(pod *corev1.Pod) iter.Seq2[*Node, *corev1.Pod] {
	return func(yield func(*Node, *corev1.Pod) bool) {
		for i := range c.nodes {
			for _, other := range c.nodes[i].pods {
				if other.UID != pod.UID && !yield(&c.nodes[i], other) {
					return
				}
			}
		}
	}
}

// PlaceOnNewNode is for a pod that fits on no node. It adds one like the pod's own, with only DaemonSets
// and static pods on it, if the pod fits there.
func (c *Cluster) PlaceOnNewNode(pod Pod) bool {
	own := c.node(pod.Spec.NodeName)
	if own == nil {
		return false
	}
	existing, node := c.nodes, own.object.DeepCopy()
	// No real node has a slash in its name.
	node.Name = fmt.Sprintf("%s/%d", node.Name, c.added)
	for key, value := range node.Labels {
		// Drivers of local disks label a node with its name, under a key of their own.
		if value == own.object.Name {
			node.Labels[key] = node.Name
		}
	}
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == model.LoadTaint })
	onEveryNode := slices.DeleteFunc(slices.Clone(own.pods), func(pod *corev1.Pod) bool {
		controller := metav1.GetControllerOfNoCopy(pod)
		return controller == nil || controller.Kind != model.KindDaemonSet && controller.Kind != "Node"
	})
	added := NewNode(node, onEveryNode, model.Resources{})
	added.like = own.like
	c.nodes = append(c.nodes, added)
	if _, fits := c.Place(pod); !fits {
		c.nodes = existing
		return false
	}
	c.added++
	return true
}

func tolerates(pod *corev1.Pod, node *corev1.Node) bool {
	hard := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	_, untolerated := schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, hard, true)
	return !untolerated
}
