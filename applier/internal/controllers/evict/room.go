package evict

import (
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// amounts holds thousandths of each resource.
type amounts map[corev1.ResourceName]int64

func amountsOf(list corev1.ResourceList) amounts {
	a := amounts{}
	for name, quantity := range list {
		a[name] = quantity.MilliValue()
	}
	return a
}

// asks is what the scheduler counts for a pod, a resize under way included.
func asks(pod *corev1.Pod) amounts {
	a := amountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}))
	a[corev1.ResourcePods] = 1000
	return a
}

// host is a node with what is on it.
type host struct {
	node *corev1.Node
	pods []*corev1.Pod
	free amounts
}

// newHost counts what the node's plan needs as taken, even if its pods don't request that yet.
// A replacement that took that room would only move the shortage.
func newHost(node *corev1.Node, pods []*corev1.Pod, needed model.Resources) host {
	h := host{node: node, free: amountsOf(node.Status.Allocatable)}
	for _, pod := range pods {
		if !kube.Finished(pod) {
			h.pods = append(h.pods, pod)
			for name, amount := range asks(pod) {
				h.free[name] -= amount
			}
		}
	}
	all := amountsOf(node.Status.Allocatable)
	for name, amount := range amountsOf(kube.Requirements(model.Size{Requests: needed}).Requests) {
		h.free[name] = min(h.free[name], all[name]-amount)
	}
	return h
}

// seating places the replacements of one node's pods, so that no two count on the same room.
type seating struct {
	hosts  []host
	seated map[string][]*corev1.Pod
	// added counts the hosts that an autoscaler would have to bring.
	added int
}

// seat finds another node than its own for a pod, and reports whether there is one.
func (s *seating) seat(pod *corev1.Pod) bool {
	affinity, wanted := nodeaffinity.GetRequiredNodeAffinity(pod), asks(pod)
	for _, h := range s.hosts {
		if h.node.Name == pod.Spec.NodeName || !kube.Schedulable(h.node) || !tolerates(pod, h.node) || !s.holds(h, wanted) {
			continue
		}
		if matches, err := affinity.Match(h.node); err != nil || !matches || s.repels(h.node, pod) {
			continue
		}
		if s.seated == nil {
			s.seated = map[string][]*corev1.Pod{}
		}
		s.seated[h.node.Name] = append(s.seated[h.node.Name], pod)
		return true
	}
	return false
}

// seatOnNewNode adds an empty node like the pod's own, if the pod can be seated there.
func (s *seating) seatOnNewNode(pod *corev1.Pod) bool {
	i := slices.IndexFunc(s.hosts, func(h host) bool { return h.node.Name == pod.Spec.NodeName })
	if i < 0 {
		return false
	}
	existing, node := s.hosts, s.hosts[i].node.DeepCopy()
	// No real node has a slash in its name.
	node.Name = fmt.Sprintf("%s/%d", node.Name, s.added)
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == model.LoadTaint })
	onEveryNode := slices.DeleteFunc(slices.Clone(existing[i].pods), func(pod *corev1.Pod) bool {
		controller := metav1.GetControllerOfNoCopy(pod)
		return controller == nil || controller.Kind != model.KindDaemonSet && controller.Kind != "Node"
	})
	if s.hosts = append(slices.Clip(existing), newHost(node, onEveryNode, model.Resources{})); !s.seat(pod) {
		s.hosts = existing
		return false
	}
	s.added++
	return true
}

func (s *seating) holds(h host, wanted amounts) bool {
	for name, amount := range wanted {
		free := h.free[name]
		for _, other := range s.seated[h.node.Name] {
			free -= asks(other)[name]
		}
		if amount > 0 && amount > free {
			return false
		}
	}
	return true
}

func tolerates(pod *corev1.Pod, node *corev1.Node) bool {
	hard := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	_, untolerated := schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, hard, true)
	return !untolerated
}

// repels reports whether the pod's required anti-affinity rules a node out.
func (s *seating) repels(node *corev1.Node, pod *corev1.Pod) bool {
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
		if labelled && slices.ContainsFunc(s.hosts, func(h host) bool {
			return h.node.Labels[term.TopologyKey] == domain &&
				(slices.ContainsFunc(h.pods, shunned) || slices.ContainsFunc(s.seated[h.node.Name], shunned))
		}) {
			return true
		}
	}
	return false
}
