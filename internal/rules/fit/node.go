// Package fit says whether a pod fits on a node, as the scheduler counts it: by requests, pod count, taints, node and pod
// affinity, topology spread, host ports and volumes. Unchecked names what else may keep a pod from a node.
package fit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// split parts CPU and memory from the rest. The count of pods is in neither.
func split(a Amounts) (model.Resources, Amounts) {
	sized := model.Resources{CPU: model.Millicores(a[corev1.ResourceCPU]), Memory: model.Bytes(a[corev1.ResourceMemory] / 1000)}
	maps.DeleteFunc(a, func(name corev1.ResourceName, amount int64) bool {
		return amount <= 0 || name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourcePods
	})
	return sized, a
}

// GPUs counts them also as kube-state-metrics spells them, which is with underscores.
func (a Amounts) GPUs() (count float64) {
	for name, amount := range a {
		if spelt := underscores.Replace(string(name)); strings.HasSuffix(spelt, "_gpu") || spelt == "gpu_intel_com_i915" {
			count += float64(amount) / 1000
		}
	}
	return count
}

var underscores = strings.NewReplacer(".", "_", "/", "_", "-", "_")

// Node is a node with the pods on it. A copy shares its lists and maps, so those are replaced and never changed.
type Node struct {
	free  model.Resources
	slots int
	// others is what is free of the other resources.
	others Amounts
	object *corev1.Node
	// like is its own name or, for one that is yet to come, that of the node which it copies.
	like   string
	ports  []corev1.ContainerPort
	claims int
	// residents are the pods that it has when it joins a cluster.
	residents []*Rules
}

// NewNode takes the pods that are bound to a node. They count as requesting at least needed.
func NewNode(object *corev1.Node, pods []*corev1.Pod, needed model.Resources) Node {
	n := Node{object: object, like: object.Name, slots: int(object.Status.Allocatable.Pods().Value())}
	n.free, n.others = split(AmountsOf(object.Status.Allocatable))
	most := n.free.Sub(needed)
	for _, pod := range pods {
		if !Finished(pod) {
			rules := rulesOf(Pod{Pod: pod})
			n = n.With(rules, rules.requests)
		}
	}
	n.free = n.free.Min(most)
	return n
}

// With is the node with one more resident, whether or not that fits.
func (n Node) With(pod *Rules, requests model.Resources) Node {
	n.take(pod, requests)
	n.residents = append(slices.Clip(n.residents), pod)
	return n
}

// Free is what is left of CPU, memory, GPUs and places for pods.
func (n *Node) Free() (sized model.Resources, gpus float64, pods int) {
	return n.free, n.others.GPUs(), n.slots
}

func (n *Node) take(pod *Rules, requests model.Resources) {
	n.free, n.slots, n.claims = n.free.Sub(requests), n.slots-1, n.claims+len(pod.claims)
	n.ports = append(slices.Clip(n.ports), pod.ports...)
	if len(pod.others) > 0 {
		n.others = maps.Clone(n.others)
		for name, amount := range pod.others {
			n.others[name] -= amount
		}
	}
}

// lacks names the first resource of which the node has too little for a pod; else it is empty.
func (n *Node) lacks(pod *Rules, requests model.Resources) model.Code {
	switch {
	case requests.CPU > 0 && requests.CPU > n.free.CPU:
		return model.BoundCPU
	case requests.Memory > 0 && requests.Memory > n.free.Memory:
		return model.BoundMemory
	case n.slots < 1:
		return model.BoundPodCount
	}
	for name, amount := range pod.others {
		if amount > n.others[name] {
			if pod.gpus > n.others.GPUs() {
				return model.BoundGPU
			}
			return model.BoundResource
		}
	}
	return ""
}

func (n *Node) hasPorts(ports []corev1.ContainerPort) bool {
	for _, port := range ports {
		if slices.ContainsFunc(n.ports, func(taken corev1.ContainerPort) bool { return clash(port, taken) }) {
			return false
		}
	}
	return true
}

// Another is the nth new node like this one, with the same residents.
func (n Node) Another(nth int) Node {
	// No real node has a slash in its name.
	name := fmt.Sprintf("%s/%d", n.object.Name, nth)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}, Spec: n.object.Spec, Status: n.object.Status}
	for key, value := range n.object.Labels {
		// Drivers of local disks label a node with its name, under a key of their own.
		if node.Labels[key] = value; value == n.object.Name {
			node.Labels[key] = name
		}
	}
	node.Labels[corev1.LabelHostname] = name
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Key == model.LoadTaint })
	n.object = node
	return n
}
