package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/agent/internal/host"
	"github.com/tare-k8s/tare/agent/internal/kubelet"
)

var (
	gpuLabels          = []string{"uuid", "model", "namespace", "pod", "container"}
	gpuUtilisationDesc = prometheus.NewDesc("tare_agent_gpu_utilisation_ratio", "Share of the time in which an NVIDIA GPU ran any kernel.", gpuLabels, nil)
	gpuUsedDesc        = prometheus.NewDesc("tare_agent_gpu_memory_used_bytes", "Memory in use on an NVIDIA GPU.", gpuLabels, nil)
	gpuTotalDesc       = prometheus.NewDesc("tare_agent_gpu_memory_total_bytes", "Memory that an NVIDIA GPU has.", gpuLabels, nil)
	gpuWattsDesc       = prometheus.NewDesc("tare_agent_gpu_power_watts", "Power that an NVIDIA GPU draws. Each pod of a shared GPU shows all of it.", gpuLabels, nil)
)

// heldGPU is a GPU and the containers that have it, one for each pod.
type heldGPU struct {
	device.GPU
	holders []kubelet.Holder
}

func (g *heldGPU) heldBy(pod types.NamespacedName) bool {
	return slices.ContainsFunc(g.holders, func(h kubelet.Holder) bool { return h.Pod == pod })
}

// heldGPUs reads the host's GPUs and who has them. With an error, it gives only those that are known to be held,
// since the others may not be free. It leaves the kubelet alone on a node without NVIDIA GPUs.
func heldGPUs(ctx context.Context, h *host.Host, socket string) ([]heldGPU, error) {
	found := h.GPUs()
	if len(found) == 0 {
		return nil, nil
	}
	byName, err := kubelet.Holders(ctx, socket)
	if err != nil {
		return nil, err
	}
	gpus := make([]heldGPU, len(found))
	for i := range gpus {
		g := &gpus[i]
		g.GPU = found[i]
		for _, name := range g.Names {
			for _, holder := range byName[name] {
				if !g.heldBy(holder.Pod) {
					g.holders = append(g.holders, holder)
				}
			}
			delete(byName, name)
		}
	}
	if len(byName) == 0 {
		return gpus, nil
	}
	name := slices.Min(slices.Collect(maps.Keys(byName)))
	return slices.DeleteFunc(gpus, func(g heldGPU) bool { return len(g.holders) == 0 }),
		fmt.Errorf("pod %s has the device %s, which is none of the GPUs that NVML lists", byName[name][0].Pod, name)
}

// gpuMetrics serves the latest readings of the GPUs, by pod.
type gpuMetrics struct{ latest atomic.Pointer[[]heldGPU] }

func newGPUMetrics(registry prometheus.Registerer) *gpuMetrics {
	m := &gpuMetrics{}
	m.latest.Store(new([]heldGPU))
	registry.MustRegister(prometheus.CollectorFunc(m.collect))
	return m
}

func (m *gpuMetrics) collect(out chan<- prometheus.Metric) {
	for _, g := range *m.latest.Load() {
		if len(g.holders) == 0 {
			g.holders = []kubelet.Holder{{}}
		}
		for _, h := range g.holders {
			labels := []string{g.UUID, g.Model, h.Pod.Namespace, h.Pod.Name, h.Container}
			if g.Utilisation != nil {
				out <- prometheus.MustNewConstMetric(gpuUtilisationDesc, prometheus.GaugeValue, *g.Utilisation, labels...)
			}
			if g.TotalBytes != nil {
				out <- prometheus.MustNewConstMetric(gpuUsedDesc, prometheus.GaugeValue, *g.UsedBytes, labels...)
				out <- prometheus.MustNewConstMetric(gpuTotalDesc, prometheus.GaugeValue, *g.TotalBytes, labels...)
			}
			if g.Watts != nil {
				out <- prometheus.MustNewConstMetric(gpuWattsDesc, prometheus.GaugeValue, *g.Watts, labels...)
			}
		}
	}
}

func (a *Agent) measureGPUs(ctx context.Context) {
	gpus, err := heldGPUs(ctx, a.host, a.opts.Config.PodResourcesSocket)
	a.failures.note(ctx, "the GPUs' pods were not read", err)
	a.gpuMetrics.latest.Store(&gpus)
}
