package host

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/tare-k8s/tare/agent/internal/device"
	"github.com/tare-k8s/tare/agent/internal/host/cpufreq"
	"github.com/tare-k8s/tare/agent/internal/host/sysfile"
	"github.com/tare-k8s/tare/api/v1alpha1"
)

var vendors = map[string]string{"GenuineIntel": "intel", "AuthenticAMD": "amd"}

func (h *Host) discoverCPU() *v1alpha1.CPUInfo {
	info := &v1alpha1.CPUInfo{}
	if processors, err := h.processors(); err != nil {
		info.Warnings = append(info.Warnings, fmt.Sprintf("read cpuinfo in %s: %v", h.proc.Path, err))
	} else {
		first := processors[0]
		info.RawModel = strings.TrimSpace(first.ModelName)
		info.Vendor = cmp.Or(vendors[first.VendorID], strings.ToLower(first.VendorID))
		info.Sockets, info.TotalCores = topology(processors)
		info.CoresPerSocket = info.TotalCores / info.Sockets
	}
	if policies := cpufreq.Policies(h.sys); len(policies) > 0 {
		// amd-pstate-epp is a mode of amd-pstate.
		info.DriverFamily = strings.TrimSuffix(policies[0].Text("scaling_driver"), "-epp")
		info.Landmarks = landmarks(policies[0])
	}

	backend, knobs := h.cpu.backend()
	var control, telemetry []string
	info.ControlAvailable, control = usable(knobs)
	switch low, high := commonRange(knobs); {
	case backend == device.NoBackend:
		control = append(control, noCPUControl)
	case backend == dvfsBackend:
		control = append(control, "no limit in watts exists, so caps lower frequencies through cpufreq")
	case high == 0:
		control = append(control, "no maximum power is stated, so a percentage is taken of the factory limit")
	default:
		info.CapRange = &v1alpha1.CPUCapRange{Type: "package", MinWattsPerSocket: low, MaxWattsPerSocket: high}
	}
	sensors := h.cpuSensors()
	info.TelemetryAvailable, telemetry = usable(sensors)
	if len(sensors) == 0 {
		telemetry = append(telemetry, "no RAPL counter or HSMP sensor in sysfs, so CPU power is not measured")
	}
	info.Warnings = append(append(info.Warnings, control...), telemetry...)
	return info
}

// topology counts physical cores: threads of one core share its ID. Where there is none, as on Arm, each is a core.
func topology(processors []procfs.CPUInfo) (sockets, cores int) {
	type core struct{ socket, id string }
	seenSockets, seenCores := map[string]bool{}, map[core]bool{}
	for i, p := range processors {
		seenSockets[p.PhysicalID] = true
		seenCores[core{p.PhysicalID, cmp.Or(p.CoreID, strconv.Itoa(i))}] = true
	}
	return len(seenSockets), len(seenCores)
}

func landmarks(policy sysfile.Dir) *v1alpha1.Landmarks {
	mhz := func(file string) float64 { return float64(policy.Optional(file)) / 1000 }
	marks := v1alpha1.Landmarks{
		MinFreqMHz:             mhz("cpuinfo_min_freq"),
		NominalFreqMHz:         cmp.Or(mhz("base_frequency"), mhz("amd_pstate_nominal_freq")),
		MaxBoostMHz:            cmp.Or(mhz("amd_pstate_max_freq"), mhz("cpuinfo_max_freq")),
		LowestNonlinearFreqMHz: mhz("amd_pstate_lowest_nonlinear_freq"),
	}
	if marks == (v1alpha1.Landmarks{}) {
		return nil
	}
	return &marks
}
