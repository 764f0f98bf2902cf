package sim

import (
	"math"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Generate returns a small shop with a workload of every common shape. The same seed gives the same usage.
func Generate(seed uint64) []Workload {
	workloads := []Workload{
		{Namespace: "shop", Name: "frontend", Replicas: 4, Resources: burstable("2", "2Gi", "4Gi"), Usage: daily(0.15, 0.7, 420)},
		{Namespace: "shop", Name: "catalog", Replicas: 3, Resources: burstable("1", "2Gi", "2Gi"), Usage: daily(0.08, 0.3, 610)},
		{Namespace: "shop", Name: "checkout", Replicas: 3, Resources: burstable("1", "1Gi", "2Gi"), Usage: daily(0.2, 0.6, 300), HPA: true},
		{Namespace: "shop", Name: "thumbnails", Replicas: 2, Resources: burstable("2", "3Gi", "6Gi"), Usage: spiky(seed, 0.1, 1.2, 350)},
		{Namespace: "shop", Name: "search", Replicas: 2, Resources: burstable("200m", "256Mi", "2Gi"), Usage: starved(daily(0.6, 0.9, 700))},
		{Namespace: "shop", Name: "old-admin", Resources: burstable("1", "1Gi", ""), Usage: Constant(0.002, 45*mebibyte)},
		{Namespace: "data", Name: "orders-db", Kind: StatefulSet, Replicas: 3, Resources: burstable("2", "8Gi", "8Gi"), Usage: withFollowers(daily(0.4, 1.1, 2600))},
		{Namespace: "data", Name: "cache", Replicas: 2, Resources: guaranteed("1500m", "4Gi"), Usage: daily(0.1, 0.35, 900)},
		{Namespace: "data", Name: "nightly-report", Resources: burstable("4", "6Gi", ""), Usage: nightly(2, 0.03, 2.5, 500)},
		{Namespace: "platform", Name: "log-agent", Kind: DaemonSet, Resources: burstable("250m", "512Mi", "512Mi"), Usage: daily(0.02, 0.06, 90)},
	}
	for i := range workloads {
		workloads[i].Usage = noisy(seed+uint64(i), workloads[i].Usage)
	}
	return workloads
}

// The pools of a Production cluster, and the label that names a node's.
const (
	PoolLabel   = "eks.amazonaws.com/nodegroup"
	GeneralPool = "general"
	SpotPool    = "workers"
	GPUPool     = "gpu"
)

// Production is Generate's shop with what a real one adds: sidecars, more HPAs, workers on spot nodes and a model on a GPU.
// Each workload selects its pool. The GPU nodes may have the taint GPU.
func Production(seed uint64) []Workload {
	workloads, onGPUs := Generate(seed), []corev1.Toleration{{Key: GPU, Operator: corev1.TolerationOpExists}}
	workloads = append(workloads, Workload{
		Namespace: "shop", Name: "order-workers", Replicas: 6,
		Resources: burstable("2500m", "6Gi", "6Gi"), Usage: noisy(seed+100, daily(0.3, 0.9, 1400)),
	}, Workload{
		Namespace: "ml", Name: "ranker", Tolerations: onGPUs, Usage: noisy(seed+101, daily(0.5, 1.4, 7000)),
		Resources: corev1.ResourceRequirements{Requests: WithGPUs(Resources("6", "24Gi"), 1), Limits: WithGPUs(Resources("", "24Gi"), 1)},
	})
	proxy := Container{Name: "proxy", Resources: burstable("250m", "256Mi", "512Mi"), Usage: noisy(seed+102, daily(0.01, 0.05, 60))}
	for i := range workloads {
		w := &workloads[i]
		w.NodeSelector = map[string]string{PoolLabel: GeneralPool}
		switch w.Name {
		case "frontend":
			w.Sidecars, w.NativeSidecars = []Container{proxy}, true
		case "catalog":
			w.Sidecars = []Container{proxy}
		case "thumbnails", "order-workers":
			w.NodeSelector[PoolLabel], w.HPA = SpotPool, true
		case "ranker":
			w.NodeSelector[PoolLabel] = GPUPool
		case "log-agent":
			w.NodeSelector, w.Tolerations = nil, onGPUs
		}
	}
	return workloads
}

func burstable(cpu, memory, memoryLimit string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: Resources(cpu, memory), Limits: Resources("", memoryLimit)}
}

func guaranteed(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: Resources(cpu, memory), Limits: Resources(cpu, memory)}
}

// daily swings between two levels of CPU, highest at 14:00 UTC. Memory follows a little.
func daily(lowCores, highCores, mebibytes float64) Usage {
	return func(t time.Time, _ int) (Sample, bool) {
		hour := float64(t.Unix()%(24*3600)) / 3600
		busy := (1 + math.Cos((hour-14)*math.Pi/12)) / 2
		return Sample{Cores: lowCores + busy*(highCores-lowCores), Bytes: mebibytes * mebibyte * (1 + busy/5)}, true
	}
}

// spiky bursts for 10 minutes at random, about every two hours.
func spiky(seed uint64, calmCores, burstCores, mebibytes float64) Usage {
	return func(t time.Time, replica int) (Sample, bool) {
		if random(^seed, replica, t.Unix()/600) < 1.0/12 {
			return Sample{Cores: burstCores, Bytes: 3 * mebibytes * mebibyte, CPUWait: 0.05}, true
		}
		return Sample{Cores: calmCores, Bytes: mebibytes * mebibyte}, true
	}
}

// nightly works for one hour a day.
func nightly(hourUTC int, idleCores, busyCores, mebibytes float64) Usage {
	return func(t time.Time, _ int) (Sample, bool) {
		if t.UTC().Hour() == hourUTC {
			return Sample{Cores: busyCores, Bytes: 4 * mebibytes * mebibyte}, true
		}
		return Sample{Cores: idleCores, Bytes: mebibytes * mebibyte}, true
	}
}

// starved adds the waiting of a container whose request is too low.
func starved(usage Usage) Usage {
	return func(t time.Time, replica int) (Sample, bool) {
		s, ok := usage(t, replica)
		s.CPUWait = 0.2
		return s, ok
	}
}

// withFollowers makes every replica but the first a quieter one.
func withFollowers(usage Usage) Usage {
	return func(t time.Time, replica int) (Sample, bool) {
		s, ok := usage(t, replica)
		if replica > 0 {
			s.Cores, s.Bytes = s.Cores/3, s.Bytes*0.6
		}
		return s, ok
	}
}

func noisy(seed uint64, usage Usage) Usage {
	return func(t time.Time, replica int) (Sample, bool) {
		s, ok := usage(t, replica)
		s.Cores *= 0.8 + 0.4*random(seed, replica, t.Unix()/60)
		s.Bytes *= 0.97 + 0.06*random(seed, replica, t.Unix()/300)
		return s, ok
	}
}

// random is in [0, 1), and depends on its arguments alone, so usage can be asked for in any order.
func random(seed uint64, replica int, tick int64) float64 {
	source := rand.NewPCG(seed<<20^uint64(replica), uint64(tick))
	return float64(source.Uint64()>>11) / (1 << 53)
}
