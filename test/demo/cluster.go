package main

import (
	"fmt"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
)

// machine is a made-up instance type.
type machine struct{ cores, gibibytes, gpus int64 }

func (m machine) instanceType() string {
	family := "std"
	if m.gpus > 0 {
		family = "gpu"
	}
	return fmt.Sprintf("%s-%dc-%dg", family, m.cores, m.gibibytes)
}

func (m machine) resources() corev1.ResourceList {
	list := sim.Resources(fmt.Sprint(m.cores), fmt.Sprint(m.gibibytes, "Gi"))
	if m.gpus > 0 {
		return sim.WithGPUs(list, m.gpus)
	}
	return list
}

// pool is a node group without an autoscaler.
type pool struct {
	name  string
	nodes int
	spot  bool
	machine
}

// shopPools leave the scheduler, which spreads pods, just room enough for the declared requests. Those fill 80% of the cores.
var shopPools = []pool{
	{name: sim.GeneralPool, nodes: 5, machine: machine{cores: 8, gibibytes: 32}},
	{name: sim.SpotPool, nodes: 3, spot: true, machine: machine{cores: 8, gibibytes: 32}},
	{name: sim.GPUPool, nodes: 1, machine: machine{cores: 8, gibibytes: 32, gpus: 1}},
}

// poolFor holds any workloads, with their requests filling at most 70% of it.
func poolFor(workloads []sim.Workload) pool {
	nodes := sim.NodesFor(workloads)
	size := nodes[0].Allocatable
	return pool{name: sim.GeneralPool, nodes: len(nodes), machine: machine{cores: size.Cpu().Value(), gibibytes: size.Memory().Value() >> 30}}
}

func (p pool) labels() labels.Set {
	capacity := "ON_DEMAND"
	if p.spot {
		capacity = "SPOT"
	}
	return labels.Set{sim.PoolLabel: p.name, corev1.LabelInstanceTypeStable: p.instanceType(), "eks.amazonaws.com/capacityType": capacity}
}

// nodesOf gives the nodes every kind of PSI in turn.
func nodesOf(pools []pool) (nodes []sim.Node) {
	for _, p := range pools {
		for i := range p.nodes {
			node := sim.Node{
				Name: fmt.Sprintf("%s-%d", p.name, i+1), Allocatable: p.resources(), Labels: p.labels(),
				PSI: sim.NthPSI(len(nodes)),
			}
			if p.gpus > 0 {
				node.Taints = []corev1.Taint{{Key: sim.GPU, Effect: corev1.TaintEffectNoSchedule}}
			}
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (s *stack) priceFile() string { return filepath.Join(s.dir, "prices.csv") }

// priceList makes up a price for each type in use, and for one with less memory that a pool could move to.
func priceList(pools []pool) []byte {
	const perCore, perGibibyte, perGPU, spotShare = 0.034, 0.004, 0.6, 0.4
	machines := []machine{{cores: 8, gibibytes: 16}, powerPool.machine}
	for _, p := range pools {
		if !slices.Contains(machines, p.machine) {
			machines = append(machines, p.machine)
		}
	}
	list := []byte("instance_type,capacity_type,vcpus,memory_gib,gpus,price\n")
	for _, m := range machines {
		price := perCore*float64(m.cores) + perGibibyte*float64(m.gibibytes) + perGPU*float64(m.gpus)
		const line = "%s,%s,%d,%d,%d,%.3f\n"
		list = fmt.Appendf(list, line, m.instanceType(), model.OnDemand, m.cores, m.gibibytes, m.gpus, price)
		list = fmt.Appendf(list, line, m.instanceType(), model.Spot, m.cores, m.gibibytes, m.gpus, spotShare*price)
	}
	return list
}

const quotaNamespace = "data"

func quota() *corev1.ResourceQuota {
	return &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: quotaNamespace, Name: "budget"},
		Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{
			corev1.ResourceRequestsCPU: resource.MustParse("16"), corev1.ResourceRequestsMemory: resource.MustParse("48Gi"),
		}},
	}
}
