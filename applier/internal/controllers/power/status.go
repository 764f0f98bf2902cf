package power

import (
	"math"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// The references of the scores are Joulie's, so that its users' thresholds keep their meaning.
const (
	rackWatts      = 50_000
	referenceCores = 192
	referenceGPUs  = 8
	leastPUE       = 1.05
	coolingPUE     = 0.35
)

// status is all that the applier says of a twin, less the time. The air is taken to be at 20 °C, where cooling needs no correction.
func status(plan *model.PowerPlan, spec *v1alpha1.NodeTwinSpec, clusterWatts float64) v1alpha1.NodeTwinStatus {
	m, class := measure(plan, spec), spec.Profile
	if spec.Scheduling != nil && spec.Scheduling.Draining {
		class = v1alpha1.Draining
	}
	headroom, cooling := 100.0, 0.0
	if m.NodeCappedPowerW > 0 {
		headroom = 100 * (m.NodeCappedPowerW - m.MeasuredNodePowerW) / m.NodeCappedPowerW
	}
	if m.NodeTdpW > 0 {
		cooling = min(100*m.MeasuredNodePowerW/m.NodeTdpW, 100)
	}
	cpu, gpu := kube.AskedCaps(spec)
	return v1alpha1.NodeTwinStatus{
		SchedulableClass:            class,
		PowerMeasurement:            m,
		PredictedPowerHeadroomScore: new(round(headroom)),
		PredictedCoolingStressScore: new(round(cooling)),
		PredictedPsuStressScore:     new(round(100 * clusterWatts / rackWatts)),
		EffectiveCapState:           &v1alpha1.CapState{CPUPct: round(shareOf(cpu, &plan.Hardware.CPU) * 100), GPUPct: round(shareOf(gpu, &plan.Hardware.GPU) * 100)},
		HardwareDensityScore:        new(round(density(&plan.Hardware))),
		EstimatedPUE:                new(round(leastPUE + coolingPUE*cooling/100)),
	}
}

func measure(plan *model.PowerPlan, spec *v1alpha1.NodeTwinSpec) *v1alpha1.PowerMeasurement {
	hw := &plan.Hardware
	cpu, gpu := kube.AskedCaps(spec)
	m := &v1alpha1.PowerMeasurement{Source: "static", CPUTdpW: tdp(&hw.CPU), GPUTdpW: tdp(&hw.GPU)}
	m.CPUCappedPowerW, m.GPUCappedPowerW = round(m.CPUTdpW*shareOf(cpu, &hw.CPU)), round(m.GPUTdpW*shareOf(gpu, &hw.GPU))
	// A total that lacked one part would show the node above its cap.
	if m.CPUTdpW > 0 && (m.GPUTdpW > 0 || hw.GPU.Count == 0) {
		m.NodeTdpW, m.NodeCappedPowerW = round(m.CPUTdpW+m.GPUTdpW), round(m.CPUCappedPowerW+m.GPUCappedPowerW)
	}
	switch {
	case plan.Draw != nil:
		m.Source, m.MeasuredNodePowerW, m.PowerTrendWPerMin = "kepler", round(max(plan.Draw.Watts, 0)), round(plan.Draw.Trend)
	case plan.Utilisation != nil && m.CPUTdpW > 0:
		m.Source, m.MeasuredNodePowerW = "utilization", round(min(max(*plan.Utilisation, 0)*m.CPUTdpW, m.CPUCappedPowerW))
	}
	return m
}

func tdp(d *model.Devices) float64 { return float64(d.Count) * d.MaxWatts }

// shareOf is the part of a device's maximum that the cap leaves, once the agent has clamped it. It is 0 if that is unknown.
func shareOf(a kube.AskedCap, d *model.Devices) float64 {
	share := 1.0
	switch {
	case a.Watts != nil && d.MaxWatts <= 0:
		return 0
	case a.Watts != nil:
		share = *a.Watts / d.MaxWatts
	case a.Percent != nil:
		share = *a.Percent / 100
	}
	if d.MaxWatts > 0 {
		share = max(share, d.MinWatts/d.MaxWatts)
	}
	return min(share, 1)
}

func density(hw *model.Hardware) float64 {
	score := 100 * float64(hw.Cores) / referenceCores
	if hw.GPU.Count > 0 {
		return (score + 100*float64(hw.GPU.Count)/referenceGPUs) / 2
	}
	return score
}

// round keeps two decimals, so that noise causes no write.
func round(v float64) float64 { return math.Round(v*100) / 100 }
