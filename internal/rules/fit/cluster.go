package fit

import (
	"fmt"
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
	nodes []Node
	added int
}

// NewCluster tries the nodes in the order given. Many may start from the same nodes.
func NewCluster(nodes []Node) *Cluster { return &Cluster{nodes: slices.Clone(nodes)} }

// Added counts the nodes that an autoscaler would have to bring.
func (c *Cluster) Added() int { return c.added }

// Place puts a pod on the first node that it fits, other than the one that it is bound to.
func (c *Cluster) Place(pod *corev1.Pod) (node string, fits bool) {
	affinity, requests := nodeaffinity.GetRequiredNodeAffinity(pod), Requests(pod)
	for i := range c.nodes {
		n := &c.nodes[i]
		if n.object.Name == pod.Spec.NodeName || !Schedulable(n.object) || !tolerates(pod, n.object) || !n.hasFree(requests) {
			continue
		}
		if matches, err := affinity.Match(n.object); err != nil || !matches || c.repels(n.object, pod) {
			continue
		}
		// Other clusters share these.
		n.pods, n.free = slices.Clip(n.pods), maps.Clone(n.free)
		n.add(pod)
		return n.object.Name, true
	}
	return "", false
}

// PlaceOnNewNode is for a pod that fits on no node. It adds one like the pod's own, with only DaemonSets
// and static pods on it, if the pod fits there.
func (c *Cluster) PlaceOnNewNode(pod *corev1.Pod) bool {
	i := slices.IndexFunc(c.nodes, func(n Node) bool { return n.object.Name == pod.Spec.NodeName })
	if i < 0 {
		return false
	}
	existing, node := c.nodes, c.nodes[i].object.DeepCopy()
	// No real node has a slash in its name.
	node.Name = fmt.Sprintf("%s/%d", node.Name, c.added)
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == model.LoadTaint })
	onEveryNode := slices.DeleteFunc(slices.Clone(existing[i].pods), func(pod *corev1.Pod) bool {
		controller := metav1.GetControllerOfNoCopy(pod)
		return controller == nil || controller.Kind != model.KindDaemonSet && controller.Kind != "Node"
	})
	c.nodes = append(c.nodes, NewNode(node, onEveryNode, model.Resources{}))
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

// repels reports whether the pod's required anti-affinity rules a node out.
func (c *Cluster) repels(node *corev1.Node, pod *corev1.Pod) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	for _, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		if err != nil {
			return true
		}
		shunned := func(other *corev1.Pod) bool {
			// A namespace selector is taken to match all, which errs toward not evicting.
			inScope := term.NamespaceSelector != nil || slices.Contains(term.Namespaces, other.Namespace) ||
				len(term.Namespaces) == 0 && other.Namespace == pod.Namespace
			return inScope && other.UID != pod.UID && selector.Matches(labels.Set(other.Labels))
		}
		domain, labelled := node.Labels[term.TopologyKey]
		if labelled && slices.ContainsFunc(c.nodes, func(n Node) bool {
			return n.object.Labels[term.TopologyKey] == domain && slices.ContainsFunc(n.pods, shunned)
		}) {
			return true
		}
	}
	return false
}
