package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// domain is the nodes that have one value of a label.
type domain struct{ key, value string }

func domainOf(node *corev1.Node, key string) (domain, bool) {
	value, ok := node.Labels[key]
	return domain{key, value}, ok
}

// term is one required affinity or anti-affinity of a pod. The API server has merged its matchLabelKeys into the selector.
type term struct {
	key              string
	pods, namespaces labels.Selector
	named            []string
}

// compile takes a selector that can't be read for the given one.
func compile(owner *corev1.Pod, specs []corev1.PodAffinityTerm, unreadable labels.Selector) (terms []term) {
	for _, spec := range specs {
		t := term{spec.TopologyKey, selectorOr(spec.LabelSelector, unreadable), selectorOr(spec.NamespaceSelector, unreadable), spec.Namespaces}
		if len(t.named) == 0 && spec.NamespaceSelector == nil {
			t.named = []string{owner.Namespace}
		}
		terms = append(terms, t)
	}
	return terms
}

func selectorOr(spec *metav1.LabelSelector, unreadable labels.Selector) labels.Selector {
	if selector, err := metav1.LabelSelectorAsSelector(spec); err == nil {
		return selector
	}
	return unreadable
}

func seeks(pod *corev1.Pod) []term {
	if a := pod.Spec.Affinity; a != nil && a.PodAffinity != nil {
		return compile(pod, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, labels.Nothing())
	}
	return nil
}

func shuns(pod *corev1.Pod) []term {
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		return compile(pod, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, labels.Everything())
	}
	return nil
}

func (c *Cluster) selects(t term, pod *corev1.Pod) bool {
	return (slices.Contains(t.named, pod.Namespace) || t.namespaces.Matches(c.namespaces[pod.Namespace])) && t.pods.Matches(labels.Set(pod.Labels))
}

// antiAffinity passes the nodes from which neither the pod's own terms nor another pod's keep it.
func (c *Cluster) antiAffinity(pod *corev1.Pod) filter {
	closed := map[domain]bool{}
	closeIf := func(node *corev1.Node, terms []term, selected *corev1.Pod) {
		for _, t := range terms {
			if d, ok := domainOf(node, t.key); ok && c.selects(t, selected) {
				closed[d] = true
			}
		}
	}
	own := shuns(pod)
	for n, other := range c.others(pod) {
		closeIf(n.object, own, other)
		closeIf(n.object, n.shuns[other], pod)
	}
	return func(node *corev1.Node) bool {
		for key, value := range node.Labels {
			if closed[domain{key, value}] {
				return false
			}
		}
		return true
	}
}

// affinity passes the nodes that are near a pod which all of the pod's terms select.
func (c *Cluster) affinity(pod *corev1.Pod) filter {
	terms, near := seeks(pod), map[domain]bool{}
	if len(terms) == 0 {
		return anyNode
	}
	sought := func(other *corev1.Pod) bool {
		return !slices.ContainsFunc(terms, func(t term) bool { return !c.selects(t, other) })
	}
	for n, other := range c.others(pod) {
		// One that is on its way out may be gone when the scheduler looks.
		if other.DeletionTimestamp != nil || !sought(other) {
			continue
		}
		for _, t := range terms {
			if d, ok := domainOf(n.object, t.key); ok {
				near[d] = true
			}
		}
	}
	// The first of a group that seeks itself may go anywhere.
	first := len(near) == 0 && sought(pod)
	return func(node *corev1.Node) bool {
		return !slices.ContainsFunc(terms, func(t term) bool {
			d, ok := domainOf(node, t.key)
			return !ok || !first && !near[d]
		})
	}
}
