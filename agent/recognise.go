package agent

import (
	"cmp"
	"fmt"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/rules/power"
)

// recognise adds to raw facts their keys in the catalogue, and says how far they can be trusted.
func recognise(raw v1alpha1.NodeHardwareStatus, catalog *power.Catalog) v1alpha1.NodeHardwareStatus {
	s := *raw.DeepCopy()
	s.CPU, s.GPU = cmp.Or(s.CPU, &v1alpha1.CPUInfo{}), cmp.Or(s.GPU, &v1alpha1.GPUInfo{})
	cpu, gpu := s.CPU, s.GPU
	cpuEntry, _ := catalog.CPU(cpu.RawModel)
	gpuEntry, _ := catalog.GPU(gpu.RawModel)
	cpu.Model, gpu.Model = cpuEntry.Key, gpuEntry.Key
	cpu.Quality = quality(cpu.Model != "", cpu.RawModel != "" || cpu.CapRange != nil)
	gpu.Quality = quality(gpu.Model != "", gpu.RawModel != "" || gpu.Present)
	if r := gpu.CapRangePerGpu; r != nil {
		gpu.CapMinWatts, gpu.CapMaxWatts = r.MinWatts, r.MaxWatts
	}

	warnings := []string{}
	if s.Quality != nil {
		warnings = append(warnings, s.Quality.Warnings...)
	}
	if cpu.Model == "" {
		warnings = append(warnings, unrecognised("CPU", cpu.RawModel))
	}
	if gpu.Model == "" && gpu.Present {
		warnings = append(warnings, unrecognised("GPU", gpu.RawModel))
	}
	s.Quality = &v1alpha1.Quality{
		Overall:  quality(cpu.Model != "" && (gpu.Model != "" || !gpu.Present), cpu.RawModel != "" || gpu.RawModel != ""),
		Warnings: warnings,
	}
	s.InventoryResolution = &v1alpha1.InventoryResolution{
		HardwareCatalogKey: &v1alpha1.CatalogKey{CPU: cpu.Model, GPU: gpu.Model},
		Exactness:          &v1alpha1.Exactness{CPU: exactness(cpu.Model)},
	}
	if gpu.Present {
		s.InventoryResolution.Exactness.GPU = exactness(gpu.Model)
	}
	s.Capabilities = &v1alpha1.Capabilities{
		CPUControl: cpu.ControlAvailable, CPUTelemetry: cpu.TelemetryAvailable,
		GPUControl: gpu.ControlAvailable, GPUTelemetry: gpu.TelemetryAvailable,
	}
	return s
}

func quality(recognised, anySignal bool) string {
	switch {
	case recognised:
		return v1alpha1.QualityExact
	case anySignal:
		return v1alpha1.QualityHeuristic
	}
	return v1alpha1.QualityUnavailable
}

func exactness(key string) string {
	if key == "" {
		return "generic"
	}
	return "exact"
}

func unrecognised(kind, rawModel string) string {
	if rawModel == "" {
		return "the " + kind + " model is unknown"
	}
	return fmt.Sprintf("the %s model %q is not in the catalogue; add it with --hardware-catalog", kind, rawModel)
}
