package sim

import (
	"cmp"
	"fmt"
	"maps"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PSI says what a node's cAdvisor reports of pressure. One cluster can have all three kinds.
type PSI string

// The kinds of node.
const (
	PSIAbsent PSI = ""     // an older kubelet
	PSIZero   PSI = "zero" // cgroup v1
	PSIReal   PSI = "real" // cgroup v2
)

// NthPSI gives each kind in turn.
func NthPSI(n int) PSI { return []PSI{PSIReal, PSIZero, PSIAbsent}[n%3] }

const (
	psiAnnotation = "sim.tare.sh/psi"
	podsPerNode   = 110
)

// Node is a simulated machine.
type Node struct {
	Name string
	// Allocatable holds CPU, memory and any GPUs. Pods default to 110.
	Allocatable corev1.ResourceList
	Labels      map[string]string
	PSI         PSI
	Taints      []corev1.Taint
	// Address defaults to one by its place in the list, which a second set of Kubelets would repeat.
	Address string
}

// NodesFor returns at least three equal nodes, of every kind of PSI, with room to schedule the workloads.
func NodesFor(workloads []Workload) []Node {
	// The scheduler spreads pods, so the largest must fit in the room that each node has left at the end.
	const fill, timesLargest = 0.7, 4

	cores, gibibytes := 8.0, 16.0
	for i := range workloads {
		requests := workloads[i].Resources.Requests
		cores = max(cores, math.Ceil(timesLargest*requests.Cpu().AsApproximateFloat64()))
		gibibytes = max(gibibytes, math.Ceil(timesLargest*requests.Memory().AsApproximateFloat64()/gibibyte))
	}
	var usedCores, usedGibibytes, pods float64
	for i := range workloads {
		// A DaemonSet takes the same share of any number of nodes, which the slack has to cover.
		n, requests := float64(workloads[i].pods(0)), workloads[i].Resources.Requests
		usedCores += n * requests.Cpu().AsApproximateFloat64()
		usedGibibytes += n * requests.Memory().AsApproximateFloat64() / gibibyte
		pods += n
	}

	count := math.Ceil(max(usedCores/cores, usedGibibytes/gibibytes, pods/podsPerNode) / fill)
	nodes := make([]Node, max(3, int(count)))
	for i := range nodes {
		nodes[i] = Node{
			Name:        fmt.Sprintf("node-%02d", i+1),
			Allocatable: Resources(fmt.Sprintf("%.0f", cores), fmt.Sprintf("%.0fGi", gibibytes)),
			PSI:         NthPSI(i),
		}
	}
	return nodes
}

// object is the nth node as its kubelet would register it.
func (n *Node) object(nth int) *corev1.Node {
	labels := map[string]string{corev1.LabelHostname: n.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	maps.Copy(labels, n.Labels)
	allocatable := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(podsPerNode, resource.DecimalSI)}
	maps.Copy(allocatable, n.Allocatable)
	now := metav1.Now()
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: labels, Annotations: map[string]string{psiAnnotation: string(n.PSI)}},
		Spec:       corev1.NodeSpec{Taints: n.Taints},
		Status: corev1.NodeStatus{
			Capacity:    allocatable,
			Allocatable: allocatable,
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: now, LastTransitionTime: now,
			}},
			// Loopback, so that nothing which follows the address leaves this machine.
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: cmp.Or(n.Address, fmt.Sprintf("127.1.%d.%d", nth/250, nth%250+1))}},
			NodeInfo:  corev1.NodeSystemInfo{KubeletVersion: "v1.34.3", OperatingSystem: "linux", Architecture: "amd64", OSImage: "simulated"},
		},
	}
}
