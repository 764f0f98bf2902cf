package agent

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/rules/power"
)

const notMeasured = "described by the node's labels and the catalogue, not by the hardware"

func cpuFromLabels(node *corev1.Node, catalog *power.Catalog) *v1alpha1.CPUInfo {
	labelled := kube.Hardware(node, nil)
	cpu := &v1alpha1.CPUInfo{RawModel: labelled.CPU.RawModel, Sockets: labelled.CPU.Count, TotalCores: labelled.Cores, Warnings: []string{notMeasured}}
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
	labelled := kube.Hardware(node, productLabels).GPU
	gpu := &v1alpha1.GPUInfo{RawModel: labelled.RawModel, Count: labelled.Count}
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

func vendor(model string) string {
	vendors := []string{"amd", "intel", "nvidia"}
	if i := slices.IndexFunc(vendors, func(v string) bool { return strings.HasPrefix(strings.ToLower(model), v) }); i >= 0 {
		return vendors[i]
	}
	return ""
}
