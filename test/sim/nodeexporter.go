package sim

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"cmp"

	"github.com/tare-k8s/tare/test/testenv"
)

// watts is a made-up power curve, for a machine of that size with so many cores in use.
func watts(size corev1.ResourceList, used float64) float64 {
	const idle, busy = 2.5, 8.0 // for each core
	cores := size.Cpu().AsApproximateFloat64()
	return cores*idle + min(used, cores)*(busy-idle)
}

// nodeExporter adds load and energy, labelled by address as usual: only node_uname_info tells the node's name.
func (e *Exporter) nodeExporter(b *batch, snapshot *Snapshot, cores map[string][]float64) {
	for i := range snapshot.Nodes {
		node := &snapshot.Nodes[i]
		load, energy := make([]testenv.Point, len(b.times)), make([]testenv.Point, len(b.times))
		for j, t := range b.times {
			used := cores[node.Name][j]
			e.joules[node.Name] += watts(node.Status.Capacity, used) * b.seconds[j]
			load[j], energy[j] = testenv.Point{Time: t, Value: used}, testenv.Point{Time: t, Value: e.joules[node.Name]}
		}
		target := labels.Set{"job": "node-exporter", "instance": cmp.Or(internalIP(node), node.Name) + ":9100"}
		b.add("node_load1", target, load)
		b.add("node_rapl_package_joules_total", labels.Merge(target, labels.Set{"index": "0", "path": "/sys/class/powercap/intel-rapl:0"}), energy)
		b.addConstant("node_uname_info", labels.Merge(target, labels.Set{"nodename": node.Name, "sysname": "Linux"}), 1)
	}
}

// internalIP is the last of several, which is the one that kube-state-metrics exports.
func internalIP(node *corev1.Node) (ip string) {
	for _, a := range node.Status.Addresses {
		if a.Type == corev1.NodeInternalIP {
			ip = a.Address
		}
	}
	return ip
}
