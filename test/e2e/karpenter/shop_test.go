//go:build karpenter

package karpenter_test

import (
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/test/sim"
)

const namespace = "shop"

// shop declares half a node for each of its 20 pods. They use 3 cores in the afternoon, 5 at night and 10 in the morning.
var shop = []sim.Workload{
	workload("web", 8, daily(1, 0.15, 1, 7, 12)),
	workload("worker", 4, daily(2, 0.1, 0.6, 0, 3)),
	workload("api", 8, daily(3, 0.2, 0.2, 0, 0)),
}

func workload(name string, replicas int32, usage sim.Usage) sim.Workload {
	return sim.Workload{
		Namespace: namespace, Name: name, Replicas: replicas, Usage: usage,
		Resources: corev1.ResourceRequirements{Requests: sim.Resources("1900m", "4Gi")},
	}
}

// daily is low, and high between two hours of the day, with a ramp of half an hour at each end. Each minute differs by up to 10%.
// The replicas move together, as behind a load balancer, so sharing a node evens nothing out.
func daily(seed uint64, low, high, from, to float64) sim.Usage {
	return func(at time.Time, _ int) (sim.Sample, bool) {
		hour := at.Sub(at.Truncate(24 * time.Hour)).Hours()
		busy := max(min(2*(hour-from), 2*(to-hour), 1), 0)
		noise := 0.2*rand.New(rand.NewPCG(seed, uint64(at.Unix()/60))).Float64() - 0.1
		cores := low + busy*(high-low)
		return sim.Sample{Cores: cores * (1 + noise), Bytes: (0.5 + cores) * (1 + noise/10) * (1 << 30)}, true
	}
}

func usageOf(pod *corev1.Pod, at time.Time) (used sim.Sample) {
	for i := range shop {
		if shop[i].Name == pod.Labels[sim.WorkloadLabel] {
			used, _ = shop[i].Usage(at, 0)
		}
	}
	return used
}
