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

func antiAffinity(pod *corev1.Pod) []term {
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		return compile(pod, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, labels.Everything())
	}
	return nil
}

func (c *Cluster) selects(t term, pod *corev1.Pod) bool {
	return (slices.Contains(t.named, pod.Namespace) || t.namespaces.Matches(c.namespaces[pod.Namespace])) && t.pods.Matches(labels.Set(pod.Labels))
}

// near holds the domains that other pods close to a pod, and those in which it has a pod that it seeks.
type near struct {
	closed, open map[domain]bool
	// keys are those of closed.
	keys []string
}

func (n *near) close(node *corev1.Node, key string) {
	if d, ok := domainOf(node, key); ok {
		if n.closed[d] = true; !slices.Contains(n.keys, key) {
			n.keys = append(n.keys, key)
		}
	}
}

// noteAffinity takes in another pod, and its node.
func (s *Search) noteAffinity(other *Rules, node *corev1.Node) {
	for _, t := range s.rules.antiAffinity {
		if s.cluster.selects(t, other.pod.Pod) {
			s.near.close(node, t.key)
		}
	}
	for _, t := range other.antiAffinity {
		if s.cluster.selects(t, s.rules.pod.Pod) {
			s.near.close(node, t.key)
		}
	}
	// One that is on its way out may be gone when the scheduler looks.
	if !s.rules.Seeks() || other.pod.DeletionTimestamp != nil || !s.seeks(other) {
		return
	}
	for _, t := range s.rules.seeks {
		if d, ok := domainOf(node, t.key); ok {
			s.near.open[d] = true
		}
	}
}

// seeks reports whether all of the pod's terms select another.
func (s *Search) seeks(other *Rules) bool {
	return !slices.ContainsFunc(s.rules.seeks, func(t term) bool { return !s.cluster.selects(t, other.pod.Pod) })
}

func (s *Search) breaksAntiAffinity(node *corev1.Node) bool {
	return slices.ContainsFunc(s.near.keys, func(key string) bool {
		d, ok := domainOf(node, key)
		return ok && s.near.closed[d]
	})
}

func (s *Search) nearSought(node *corev1.Node) bool {
	return !slices.ContainsFunc(s.rules.seeks, func(t term) bool {
		d, ok := domainOf(node, t.key)
		// The first of a group that seeks itself may go anywhere.
		return !ok || !s.near.open[d] && (len(s.near.open) > 0 || !s.seeks(s.rules))
	})
}
