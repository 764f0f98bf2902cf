// Package fit says whether a pod fits on a node, as the scheduler counts it: by requests, pod count, taints, node and pod
// affinity, topology spread, host ports and volumes. Unchecked names what else may keep a pod from a node.
package fit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/tare-k8s/tare/internal/model"
)

// Amounts holds thousandths of each resource.
type Amounts map[corev1.ResourceName]int64

// AmountsOf converts a list.
func AmountsOf(list corev1.ResourceList) Amounts {
	a := Amounts{}
	for name, quantity := range list {
		a[name] = quantity.MilliValue()
	}
	return a
}

// Requests is what the scheduler counts for a pod, with init containers, overhead and a resize under way.
func Requests(pod *corev1.Pod) Amounts {
	a := AmountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}))
	a[corev1.ResourcePods] = 1000
	return a
}

// Schedulable reports whether a node is Ready, and neither cordoned nor being deleted.
func Schedulable(node *corev1.Node) bool {
	return !node.Spec.Unschedulable && node.DeletionTimestamp == nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// Node is a node with the pods on it. It is not changed once made.
type Node struct {
	object *corev1.Node
	// like is its own name or, for one that is yet to come, that of the node which it copies.
	like   string
	pods   []*corev1.Pod
	free   Amounts
	ports  []corev1.ContainerPort
	claims int
	// shuns holds the anti-affinity of the pods that have any.
	shuns map[*corev1.Pod][]term
}

// NewNode takes the pods that are bound to a node. They count as requesting at least needed.
func NewNode(object *corev1.Node, pods []*corev1.Pod, needed model.Resources) Node {
	all := AmountsOf(object.Status.Allocatable)
	n := Node{object: object, like: object.Name, free: maps.Clone(all), shuns: map[*corev1.Pod][]term{}}
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			n.add(pod)
		}
	}
	n.free[corev1.ResourceCPU] = min(n.free[corev1.ResourceCPU], all[corev1.ResourceCPU]-int64(needed.CPU))
	n.free[corev1.ResourceMemory] = min(n.free[corev1.ResourceMemory], all[corev1.ResourceMemory]-1000*int64(needed.Memory))
	return n
}

func (n *Node) add(pod *corev1.Pod) {
	n.pods, n.ports, n.claims = append(n.pods, pod), append(n.ports, hostPorts(pod)...), n.claims+len(Claims(pod))
	if terms := shuns(pod); terms != nil {
		n.shuns[pod] = terms
	}
	for name, amount := range Requests(pod) {
		n.free[name] -= amount
	}
}

func (n *Node) hasFree(requests Amounts) bool {
	for name, amount := range requests {
		if amount > 0 && amount > n.free[name] {
			return false
		}
	}
	return true
}

func (n *Node) hasPorts(ports []corev1.ContainerPort) bool {
	for _, port := range ports {
		if slices.ContainsFunc(n.ports, func(taken corev1.ContainerPort) bool { return clash(port, taken) }) {
			return false
		}
	}
	return true
}
