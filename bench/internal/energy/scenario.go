// Package energy replays jobs on simulated nodes under each power policy,
// and reports the energy that they took and how much later they finished.
package energy

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tare-k8s/tare/test/powersim"
)

// The scenario. It was fixed before the first run: change it to ask another question, never to improve a figure.
const (
	// nodesPerKind is the number of nodes without GPUs, and of those with each model.
	nodesPerKind = 8
	gpusPerNode  = 4
	coresPerGPU  = 4
	// Demand, as a share of all cores and of all GPUs, follows a sine from 25% at 02:00 to 75% at 14:00.
	meanDemand, swing = 0.5, 0.5
	peakHour          = 14
	performanceShare  = 0.3
	// A job's length at full power is log-normal, and cut off so that no one job sets the end of a replay.
	medianSeconds, sigma, mostSeconds = 1800.0, 0.8, 4 * 3600.0

	day = 24 * 3600.0
)

var (
	cpuJobCores = []int{1, 2, 4}
	gpuJobGPUs  = []int{1, 2}
	// epoch is the time at second 0 of a replay.
	epoch = time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)
)

// job is one pod that runs to completion. Times are in seconds.
type job struct {
	arrival float64
	// work is how long it runs at full power.
	work        float64
	cores, gpus int
	performance bool
	task        powersim.Task
}

// hardware lists the cluster's nodes.
func hardware(models powersim.Models) (nodes []powersim.Node) {
	for range nodesPerKind {
		nodes = append(nodes, powersim.Node{Server: models.Server})
		for _, gpu := range models.GPUs {
			nodes = append(nodes, powersim.Node{Server: models.Server, GPU: gpu, GPUs: gpusPerNode})
		}
	}
	return nodes
}

// generate draws the jobs that arrive in some days, in order.
func generate(seed uint64, days float64, nodes []powersim.Node) (jobs []job) {
	var cores, gpus float64
	for _, n := range nodes {
		cores, gpus = cores+float64(n.Server.Cores), gpus+float64(n.GPUs)
	}
	meanSeconds := medianSeconds * math.Exp(sigma*sigma/2)
	gpuRate := meanDemand * gpus / mean(gpuJobGPUs) / meanSeconds
	cpuRate := meanDemand * (cores - coresPerGPU*gpus) / mean(cpuJobCores) / meanSeconds

	// Arrivals are drawn at the peak rate, and thinned to that of their hour.
	random := rand.New(rand.NewPCG(seed, 0))
	gap := func() float64 { return random.ExpFloat64() / ((gpuRate + cpuRate) * (1 + swing)) }
	for t := gap(); t < days*day; t += gap() {
		if random.Float64()*(1+swing) > 1+swing*math.Cos(2*math.Pi*(t/day-peakHour/24.0)) {
			continue
		}
		j := job{
			arrival: t, work: min(medianSeconds*math.Exp(sigma*random.NormFloat64()), mostSeconds),
			cores: cpuJobCores[random.IntN(len(cpuJobCores))], performance: random.Float64() < performanceShare,
		}
		if random.Float64() < gpuRate/(gpuRate+cpuRate) {
			j.gpus, j.task = gpuJobGPUs[random.IntN(len(gpuJobGPUs))], powersim.Task(random.Uint32())
			j.cores = coresPerGPU * j.gpus
		}
		jobs = append(jobs, j)
	}
	return jobs
}

func mean[T int | float64](values []T) (sum float64) {
	for _, v := range values {
		sum += float64(v)
	}
	return sum / float64(len(values))
}
