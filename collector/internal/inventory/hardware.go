package inventory

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// The node labels that describe hardware where no agent does. The first that is set counts.
var (
	cpuModelLabels = []string{"joulie.io/hw.cpu-model", "feature.node.kubernetes.io/cpu-model.name"}
	socketLabels   = []string{"joulie.io/hw.cpu-sockets", "feature.node.kubernetes.io/cpu-sockets"}
	gpuModelLabels = []string{"joulie.io/hw.gpu-model"}
	gpuCountLabels = []string{"joulie.io/hw.gpu-count", "nvidia.com/gpu.count"}
)

// PowerLabels lists the labels that Build reads for the power partition.
func PowerLabels(cfg *config.Power) []string {
	return slices.Concat(cpuModelLabels, socketLabels, gpuModelLabels, gpuCountLabels, cfg.GPUProductLabels, []string{cfg.ProfileLabel})
}

// reports finds each node's NodeHardware by spec.nodeName, as the object's own name is free.
func reports(objects []*v1alpha1.NodeHardware) map[string]v1alpha1.NodeHardwareStatus {
	byNode := map[string]v1alpha1.NodeHardwareStatus{}
	for _, object := range byName(objects) {
		other, taken := byNode[object.Spec.NodeName]
		if !taken || other.UpdatedAt == nil || other.UpdatedAt.Before(object.Status.UpdatedAt) {
			byNode[object.Spec.NodeName] = object.Status
		}
	}
	return byNode
}

// hardware takes what the agent reported, and the rest from the node: an agent may see the CPUs but not the GPUs.
func hardware(node *corev1.Node, reported v1alpha1.NodeHardwareStatus, gpuProductLabels []string) model.Hardware {
	cpu, gpu := cmp.Or(reported.CPU, &v1alpha1.CPUInfo{}), cmp.Or(reported.GPU, &v1alpha1.GPUInfo{})
	cpuRange, gpuRange := cmp.Or(cpu.CapRange, &v1alpha1.CPUCapRange{}), cmp.Or(gpu.CapRangePerGpu, &v1alpha1.GPUCapRange{})
	return model.Hardware{
		Cores: cmp.Or(cpu.TotalCores, cpu.Sockets*cpu.CoresPerSocket, int(node.Status.Capacity.Cpu().Value())),
		CPU: model.Devices{
			RawModel: cmp.Or(cpu.RawModel, cpu.Model, firstLabel(node, cpuModelLabels)),
			Model:    cpu.Model,
			Count:    cmp.Or(cpu.Sockets, countLabel(node, socketLabels)),
			MinWatts: cpuRange.MinWattsPerSocket,
			MaxWatts: cpuRange.MaxWattsPerSocket,
		},
		GPU: model.Devices{
			RawModel: cmp.Or(gpu.RawModel, gpu.Model, firstLabel(node, gpuModelLabels), firstLabel(node, gpuProductLabels)),
			Model:    gpu.Model,
			Count:    cmp.Or(gpu.Count, countLabel(node, gpuCountLabels), allocatableGPUs(node)),
			MinWatts: cmp.Or(gpuRange.MinWatts, gpu.CapMinWatts),
			MaxWatts: cmp.Or(gpuRange.MaxWatts, gpu.CapMaxWatts),
		},
	}
}

func firstLabel(node *corev1.Node, keys []string) (value string) {
	for _, key := range keys {
		value = cmp.Or(value, node.Labels[key])
	}
	return value
}

func countLabel(node *corev1.Node, keys []string) int {
	for _, key := range keys {
		if n, err := strconv.Atoi(node.Labels[key]); err == nil && n > 0 {
			return n
		}
	}
	return 0
}

// allocatableGPUs reads the names as kube-state-metrics spells them too, which is with underscores.
func allocatableGPUs(node *corev1.Node) (count int) {
	for name, quantity := range node.Status.Allocatable {
		if spelt := underscores.Replace(string(name)); strings.HasSuffix(spelt, "_gpu") || spelt == "gpu_intel_com_i915" {
			count += int(quantity.Value())
		}
	}
	return count
}

var underscores = strings.NewReplacer(".", "_", "/", "_")
