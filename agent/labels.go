package agent

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/power"
)

const notMeasured = "described by the node's labels and the catalogue, not by the hardware"

func cpuFromLabels(node *corev1.Node, catalog *power.Catalog) *v1alpha1.CPUInfo {
	cpu := &v1alpha1.CPUInfo{
		RawModel:   firstLabel(node, "joulie.io/hw.cpu-model", "feature.node.kubernetes.io/cpu-model.name"),
		Sockets:    countLabel(node, "joulie.io/hw.cpu-sockets", "feature.node.kubernetes.io/cpu-sockets"),
		TotalCores: int(node.Status.Capacity.Cpu().Value()),
		Warnings:   []string{notMeasured},
	}
	if cpu.Sockets > 0 {
		cpu.CoresPerSocket = cpu.TotalCores / cpu.Sockets
	}
	entry, known := catalog.CPU(cpu.RawModel)
	if known {
		cpu.CapRange = &v1alpha1.CPUCapRange{Type: "package", MinWattsPerSocket: entry.MinWatts, MaxWattsPerSocket: entry.MaxWatts}
	}
	cpu.Vendor = vendor(cmp.Or(entry.Key, cpu.RawModel))
	return cpu
}

func gpuFromLabels(node *corev1.Node, productLabels []string, catalog *power.Catalog) *v1alpha1.GPUInfo {
	gpu := &v1alpha1.GPUInfo{
		RawModel: cmp.Or(node.Labels["joulie.io/hw.gpu-model"], firstLabel(node, productLabels...)),
		Count:    cmp.Or(countLabel(node, "joulie.io/hw.gpu-count", "nvidia.com/gpu.count"), allocatableGPUs(node)),
	}
	if gpu.Present = gpu.Count > 0 || gpu.RawModel != ""; gpu.Present {
		gpu.Warnings = []string{notMeasured}
	}
	entry, known := catalog.GPU(gpu.RawModel)
	if known {
		gpu.CapRangePerGpu = &v1alpha1.GPUCapRange{MinWatts: entry.MinWatts, MaxWatts: entry.MaxWatts}
	}
	gpu.Vendor = vendor(cmp.Or(entry.Key, gpu.RawModel))
	return gpu
}

func firstLabel(node *corev1.Node, keys ...string) (value string) {
	for _, key := range keys {
		value = cmp.Or(value, node.Labels[key])
	}
	return value
}

func countLabel(node *corev1.Node, keys ...string) int {
	// A label that is no number says nothing.
	n, err := strconv.Atoi(firstLabel(node, keys...))
	if err != nil {
		return 0
	}
	return max(n, 0)
}

func allocatableGPUs(node *corev1.Node) (count int) {
	for name, quantity := range node.Status.Allocatable {
		if strings.HasSuffix(string(name), "/gpu") || name == "gpu.intel.com/i915" {
			count += int(quantity.Value())
		}
	}
	return count
}

func vendor(model string) string {
	vendors := []string{"amd", "intel", "nvidia"}
	if i := slices.IndexFunc(vendors, func(v string) bool { return strings.HasPrefix(strings.ToLower(model), v) }); i >= 0 {
		return vendors[i]
	}
	return ""
}
