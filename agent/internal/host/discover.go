package host

import (
	"errors"

	"github.com/prometheus/procfs"

	"github.com/tare-k8s/tare/agent/internal/host/limit"
	"github.com/tare-k8s/tare/api/v1alpha1"
)

// Discover gives the raw facts of the node, and writes nothing. Catalogue keys and quality are the caller's to add.
func (h *Host) Discover() v1alpha1.NodeHardwareStatus {
	cpu, gpu := h.discoverCPU(), h.discoverGPU()
	status := v1alpha1.NodeHardwareStatus{
		CPU: cpu,
		GPU: gpu,
		Capabilities: &v1alpha1.Capabilities{
			CPUControl: cpu.ControlAvailable, CPUTelemetry: cpu.TelemetryAvailable,
			GPUControl: gpu.ControlAvailable, GPUTelemetry: gpu.TelemetryAvailable,
		},
	}
	if proc, err := procfs.NewFS(h.proc.Path); err == nil {
		if info, err := proc.Meminfo(); err == nil && info.MemTotalBytes != nil {
			status.Memory = &v1alpha1.Memory{TotalBytes: int64(*info.MemTotalBytes)}
		}
	}
	return status
}

// maxWarnings bounds the warnings of one probe, as hundreds of cpufreq policies fail alike.
const maxWarnings = 8

// usable tells whether any knob can be moved or any sensor be read, and why the others can't.
func usable[T interface{ Check() error }](devices []T) (bool, []string) {
	var warnings []string
	for _, d := range devices {
		if err := d.Check(); err != nil {
			warnings = append(warnings, err.Error())
		}
	}
	return len(warnings) < len(devices), warnings[:min(len(warnings), maxWarnings)]
}

// commonRange is the watts that every device accepts; 0 is unknown.
func commonRange(knobs []limit.Knob) (low, high float64) {
	for _, knob := range knobs {
		parts := max(knob.Parts, 1)
		low = max(low, watts(knob.Min*parts))
		if top := watts(knob.Max * parts); top > 0 && (high == 0 || top < high) {
			high = top
		}
	}
	return low, high
}

func watts(microwatts int64) float64 { return float64(microwatts) / limit.Watt }

func (h *Host) processors() ([]procfs.CPUInfo, error) {
	proc, err := procfs.NewFS(h.proc.Path)
	if err != nil {
		return nil, err
	}
	processors, err := proc.CPUInfo()
	if err == nil && len(processors) == 0 {
		err = errors.New("it lists no processor")
	}
	return processors, err
}
