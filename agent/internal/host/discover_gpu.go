package host

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tare-k8s/tare/agent/internal/host/gpu"
	"github.com/tare-k8s/tare/api/v1alpha1"
)

func (h *Host) discoverGPU() *v1alpha1.GPUInfo {
	cards, err := h.cards()
	info := &v1alpha1.GPUInfo{Present: len(cards) > 0, Count: len(cards)}
	if err != nil {
		info.Warnings = append(info.Warnings, err.Error())
	}
	if len(cards) == 0 {
		return info
	}
	// A lost card has no name, and shouldn't speak for the rest.
	lead := cards[max(slices.IndexFunc(cards, func(c gpu.Card) bool { return c.Model != "" }), 0)]
	info.RawModel, info.Vendor = lead.Model, lead.Vendor
	if slices.ContainsFunc(cards, func(c gpu.Card) bool { return cmp.Or(c.Model, lead.Model) != lead.Model }) {
		info.Warnings = append(info.Warnings, fmt.Sprintf("the GPUs are of several models, and %s stands for all", lead.Model))
	}

	knobs := gpuKnobs(cards)
	if low, high := commonRange(knobs); high > 0 && low <= high {
		info.CapMinWatts, info.CapMaxWatts = low, high
		info.CapRangePerGpu = &v1alpha1.GPUCapRange{MinWatts: low, MaxWatts: high, DefaultWatts: watts(lead.Default)}
	}
	for _, knob := range knobs {
		if now, err := knob.Get(); err == nil {
			info.CurrentCapWatts = max(info.CurrentCapWatts, watts(now.Value))
		}
	}
	if lead.MIG {
		info.Slicing = &v1alpha1.Slicing{Supported: true, Modes: []string{"mig"}}
	}

	var control, telemetry []string
	info.ControlAvailable, control = usable(knobs)
	info.TelemetryAvailable, telemetry = usable(sensorsOf(cards))
	// With NVML down, each card would only repeat the first warning.
	if err == nil || info.ControlAvailable {
		info.Warnings = slices.Concat(info.Warnings, control, telemetry)
	}
	return info
}
