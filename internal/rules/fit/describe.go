package fit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/model"
)

// The inventory holds constraints as text, so that replicas share them. It is stored, so its keys must not change.
// The values are in the JSON of Kubernetes' own API.

type describedPod struct {
	Labels       map[string]string                 `json:"labels,omitempty"`
	NodeSelector map[string]string                 `json:"nodeSelector,omitempty"`
	Affinity     corev1.Affinity                   `json:"affinity,omitzero"`
	Tolerations  []corev1.Toleration               `json:"tolerations,omitempty"`
	Spread       []corev1.TopologySpreadConstraint `json:"spread,omitempty"`
	Ports        []corev1.ContainerPort            `json:"ports,omitempty"`
	Requests     Amounts                           `json:"requests,omitempty"`
	Claims       bool                              `json:"claims,omitempty"`
	Devices      bool                              `json:"devices,omitempty"`
	Unchecked    string                            `json:"unchecked,omitempty"`
}

type describedNode struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Taints      []corev1.Taint    `json:"taints,omitempty"`
	Allocatable Amounts           `json:"allocatable,omitempty"`
	Created     metav1.Time       `json:"created,omitzero"`
}

// SelectedKeys adds the keys of pod labels that a pod's required constraints read.
func SelectedKeys(pod *corev1.Pod, into map[string]bool) {
	var selectors []labels.Selector
	for _, t := range slices.Concat(seeks(pod), antiAffinity(pod)) {
		selectors = append(selectors, t.pods)
	}
	for _, s := range spreadsOf(pod) {
		selectors = append(selectors, s.peers)
	}
	for _, selector := range selectors {
		requirements, _ := selector.Requirements()
		for _, r := range requirements {
			into[r.Key()] = true
		}
	}
}

// DescribePod writes what keeps a pod from a node, besides its CPU and memory; nothing if nothing does.
// It has only the labels that are selected. alsoStock is as for Unchecked.
func DescribePod(pod *corev1.Pod, selected map[string]bool, alsoStock string) string {
	d := describedPod{
		Labels: maps.Clone(pod.Labels), NodeSelector: pod.Spec.NodeSelector, Ports: hostPorts(pod),
		Claims: len(Claims(pod)) > 0, Devices: len(pod.Spec.ResourceClaims) > 0, Unchecked: Unchecked(pod, alsoStock),
	}
	maps.DeleteFunc(d.Labels, func(key, _ string) bool { return !selected[key] })
	_, d.Requests = split(Requests(pod))
	for _, s := range spreadsOf(pod) {
		d.Spread = append(d.Spread, *s.TopologySpreadConstraint)
	}
	// A DaemonSet's pod has its node whatever it tolerates, and an affinity that names that node.
	daemon := ControlledBy(pod, model.KindDaemonSet)
	for _, t := range pod.Spec.Tolerations {
		if !daemon && !transient(t.Key) {
			d.Tolerations = append(d.Tolerations, t)
		}
	}
	if a := pod.Spec.Affinity; a != nil && !daemon {
		d.Affinity = required(a)
	}
	return describe(d)
}

func required(a *corev1.Affinity) (r corev1.Affinity) {
	if n := a.NodeAffinity; n != nil && n.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		r.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: n.RequiredDuringSchedulingIgnoredDuringExecution}
	}
	if p := a.PodAffinity; p != nil && len(p.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		r.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: p.RequiredDuringSchedulingIgnoredDuringExecution}
	}
	if p := a.PodAntiAffinity; p != nil && len(p.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		r.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: p.RequiredDuringSchedulingIgnoredDuringExecution}
	}
	return r
}

// transient reports whether a taint is for a node's state of the moment, and not for its purpose.
func transient(key string) bool {
	return slices.ContainsFunc([]string{
		"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/", "ToBeDeletedByClusterAutoscaler",
		"DeletionCandidateOfClusterAutoscaler", "status-taint.", "startup-taint.", "ignore-taint.",
	}, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// DescribeNode writes a node's labels, lasting taints, age, and resources besides CPU and memory.
func DescribeNode(node *corev1.Node) string {
	d := describedNode{Labels: node.Labels, Created: node.CreationTimestamp}
	_, d.Allocatable = split(AmountsOf(node.Status.Allocatable))
	if pods := node.Status.Allocatable.Pods(); !pods.IsZero() {
		d.Allocatable[corev1.ResourcePods] = pods.MilliValue()
	}
	for _, t := range node.Spec.Taints {
		if !transient(t.Key) && t.Effect != corev1.TaintEffectPreferNoSchedule {
			d.Taints = append(d.Taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
		}
	}
	slices.SortFunc(d.Taints, func(a, b corev1.Taint) int { return strings.Compare(a.ToString(), b.ToString()) })
	d.Taints = slices.Compact(d.Taints)
	return describe(d)
}

func describe[T describedPod | describedNode](d T) string {
	text, _ := json.Marshal(d) // These types always marshal.
	if string(text) == "{}" {
		return ""
	}
	return unique.Make(string(text)).Value()
}

// HasClaims reports whether a described pod has a PersistentVolumeClaim.
func HasClaims(text string) bool { return strings.Contains(text, `"claims":true`) }

// ClaimsDevices reports whether a described pod has a ResourceClaim.
func ClaimsDevices(text string) bool { return strings.Contains(text, `"devices":true`) }

// DescribedPod is the reverse of DescribePod. A pod with a claim is held to its zone, if that is given, since most volumes are in one.
// unchecked is as from Unchecked.
func DescribedPod(namespace, text, zone string) (rules *Rules, unchecked string) {
	var d describedPod
	if text != "" && json.Unmarshal([]byte(text), &d) != nil {
		d = describedPod{Unchecked: "its constraints, which are damaged"}
	}
	if d.Claims && zone != "" {
		d.NodeSelector = labels.Merge(d.NodeSelector, labels.Set{corev1.LabelTopologyZone: zone})
	}
	return rulesOf(Pod{Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: d.Labels},
		Spec: corev1.PodSpec{
			NodeSelector: d.NodeSelector, Affinity: &d.Affinity, Tolerations: d.Tolerations, TopologySpreadConstraints: d.Spread,
			Containers: []corev1.Container{{Ports: d.Ports, Resources: corev1.ResourceRequirements{Requests: d.Requests.list()}}},
		},
	}}), d.Unchecked
}

// usualPods is the kubelet's default limit.
const usualPods = 110

// DescribedNode is the reverse of DescribeNode. An earlier release's collector describes none, which gives a plain node.
func DescribedNode(n *model.Node) *corev1.Node {
	d := describedNode{Labels: map[string]string{corev1.LabelHostname: n.Name}, Allocatable: Amounts{corev1.ResourcePods: 1000 * usualPods}}
	maps.Copy(d.Labels, n.Labels)
	_ = json.Unmarshal([]byte(n.Scheduling), &d)
	if old := d.Labels[corev1.LabelFailureDomainBetaZone]; old != "" && d.Labels[corev1.LabelTopologyZone] == "" {
		d.Labels[corev1.LabelTopologyZone] = old
	}
	d.Allocatable[corev1.ResourceCPU], d.Allocatable[corev1.ResourceMemory] = int64(n.Allocatable.CPU), 1000*int64(n.Allocatable.Memory)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: d.Labels, CreationTimestamp: d.Created},
		Spec:       corev1.NodeSpec{Taints: d.Taints}, Status: corev1.NodeStatus{Allocatable: d.Allocatable.list()},
	}
}

// list spells names as kube-state-metrics does, since a pod that is gone is read from there even if the nodes are not.
func (a Amounts) list() corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range a {
		list[corev1.ResourceName(underscores.Replace(string(name)))] = *resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	return list
}
