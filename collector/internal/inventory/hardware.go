package inventory

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// PowerLabels lists the labels that Build reads for the power partition.
func PowerLabels(cfg *config.Power) []string {
	return slices.Concat(kube.HardwareLabels(), cfg.GPUProductLabels, []string{cfg.ProfileLabel})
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
	labelled := kube.Hardware(node, gpuProductLabels)
	cpu, gpu := cmp.Or(reported.CPU, &v1alpha1.CPUInfo{}), cmp.Or(reported.GPU, &v1alpha1.GPUInfo{})
	cpuRange, gpuRange := cmp.Or(cpu.CapRange, &v1alpha1.CPUCapRange{}), cmp.Or(gpu.CapRangePerGpu, &v1alpha1.GPUCapRange{})
	return model.Hardware{
		Cores: cmp.Or(cpu.TotalCores, cpu.Sockets*cpu.CoresPerSocket, labelled.Cores),
		CPU: model.Devices{
			RawModel: cmp.Or(cpu.RawModel, cpu.Model, labelled.CPU.RawModel),
			Model:    cpu.Model,
			Count:    cmp.Or(cpu.Sockets, labelled.CPU.Count),
			MinWatts: cpuRange.MinWattsPerSocket,
			MaxWatts: cpuRange.MaxWattsPerSocket,
		},
		GPU: model.Devices{
			RawModel: cmp.Or(gpu.RawModel, gpu.Model, labelled.GPU.RawModel),
			Model:    gpu.Model,
			Count:    cmp.Or(gpu.Count, labelled.GPU.Count),
			MinWatts: cmp.Or(gpuRange.MinWatts, gpu.CapMinWatts),
			MaxWatts: cmp.Or(gpuRange.MaxWatts, gpu.CapMaxWatts),
		},
	}
}
