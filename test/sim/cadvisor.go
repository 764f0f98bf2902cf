package sim

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/test/testenv"
)

const (
	cpuMetric      = "container_cpu_usage_seconds_total"
	memoryMetric   = "container_memory_working_set_bytes"
	pressureMetric = "container_pressure_cpu_waiting_seconds_total"

	pauseCPUSeconds = 0.03
	pauseBytes      = 220 << 10
)

// podMeter holds the counters of a pod's first container.
type podMeter struct {
	replica                    int
	cpuSeconds, waitingSeconds float64
}

// cadvisor adds the series of every pod that has a Usage, and returns the cores in use on each node at each scrape.
func (e *Exporter) cadvisor(b *batch, snapshot *Snapshot) map[string][]float64 {
	cores, psi := map[string][]float64{}, map[string]PSI{}
	for i := range snapshot.Nodes {
		node := &snapshot.Nodes[i]
		cores[node.Name], psi[node.Name] = make([]float64, len(b.times)), PSI(node.Annotations[psiAnnotation])
	}
	meters := map[types.UID]*podMeter{}
	for i := range snapshot.Pods {
		pod := &snapshot.Pods[i]
		key, node := workloadKey(pod), pod.Spec.NodeName
		if e.usage[key] == nil || cores[node] == nil {
			continue
		}
		meter := e.pods[pod.UID]
		if meter == nil {
			meter = &podMeter{replica: e.replicas[key]}
			e.replicas[key]++
		}
		meters[pod.UID] = meter
		meter.read(b, pod, e.usage[key], cores[node]).addTo(b, pod, psi[node])
	}
	e.pods = meters
	return cores
}

type readings struct{ cpu, memory, waiting []testenv.Point }

// read advances the counters through the batch. Usage stops at the container's limits.
func (m *podMeter) read(b *batch, pod *corev1.Pod, usage Usage, nodeCores []float64) readings {
	limits := pod.Spec.Containers[0].Resources.Limits
	maxCores, maxBytes := ceiling(limits, corev1.ResourceCPU), ceiling(limits, corev1.ResourceMemory)
	n := len(b.times)
	r := readings{make([]testenv.Point, 0, n), make([]testenv.Point, 0, n), make([]testenv.Point, 0, n)}
	for i, t := range b.times {
		s, ok := usage(t, m.replica)
		if !ok {
			continue
		}
		cores := min(s.Cores, maxCores)
		nodeCores[i] += cores
		m.cpuSeconds += cores * b.seconds[i]
		m.waitingSeconds += s.Pressure * b.seconds[i]
		r.cpu = append(r.cpu, testenv.Point{Time: t, Value: m.cpuSeconds})
		r.memory = append(r.memory, testenv.Point{Time: t, Value: math.Round(min(s.Bytes, maxBytes))})
		r.waiting = append(r.waiting, testenv.Point{Time: t, Value: m.waitingSeconds})
	}
	return r
}

func ceiling(limits corev1.ResourceList, name corev1.ResourceName) float64 {
	if limit, ok := limits[name]; ok {
		return limit.AsApproximateFloat64()
	}
	return math.Inf(1)
}

// addTo adds the series of the container, of the pod's cgroup and of its pause container, as containerd labels them.
func (r readings) addTo(b *batch, pod *corev1.Pod, psi PSI) {
	c := &pod.Spec.Containers[0]
	cgroup := labels{
		"job": "kubelet", "metrics_path": "/metrics/cadvisor", "instance": pod.Spec.NodeName, "node": pod.Spec.NodeName,
		"namespace": pod.Namespace, "pod": pod.Name, "id": "/kubepods/pod" + string(pod.UID),
	}
	inside := func(id string, more labels) labels {
		return with(with(cgroup, more), labels{"id": cgroup["id"] + "/" + id, "name": id})
	}
	container := inside(containerID(pod, c.Name), labels{"container": c.Name, "image": c.Image})
	pause := inside(containerID(pod, "pause"), labels{"image": "simulated.invalid/pause:3.10"})
	total := labels{"cpu": "total"}

	b.add(cpuMetric, with(container, total), r.cpu)
	b.add(memoryMetric, container, r.memory)
	b.add(cpuMetric, with(cgroup, total), sparse(r.cpu, pauseCPUSeconds))
	b.add(memoryMetric, cgroup, sparse(r.memory, pauseBytes))
	b.addConstant(cpuMetric, with(pause, total), pauseCPUSeconds)
	b.addConstant(memoryMetric, pause, pauseBytes)
	switch psi {
	case PSIReal:
		b.add(pressureMetric, container, r.waiting)
	case PSIZero:
		b.addConstant(pressureMetric, container, 0)
	case PSIAbsent:
	}
}
