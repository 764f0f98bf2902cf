package agent

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Inspect describes the host's hardware. It needs no cluster and writes nothing.
func Inspect(opts Options) (*v1alpha1.NodeHardware, error) {
	h, err := openHost(opts)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	object := hardwareObject(opts.Config.Node)
	object.Status = recognise(h.Discover(), opts.Catalog)
	object.Status.UpdatedAt = &metav1.Time{Time: opts.Clock.Now()}
	return object, nil
}

// byLabels reports whether the subsystem is not this host's, so that only the node's labels can describe it.
func byLabels(s config.Subsystem) bool {
	return s.Control.Kind == config.BackendHTTP || s.Control.Kind != config.BackendHost && s.Source.Kind != config.BackendHost
}

// discover describes a node as the configured back ends reach it. The object may be nil.
func (a *Agent) discover(object *corev1.Node) v1alpha1.NodeHardwareStatus {
	cfg := a.opts.Config
	object = cmp.Or(object, &corev1.Node{})
	var found v1alpha1.NodeHardwareStatus
	if a.host != nil {
		found = a.host.Discover()
	}
	cpu, gpu := cmp.Or(found.CPU, &v1alpha1.CPUInfo{}), cmp.Or(found.GPU, &v1alpha1.GPUInfo{})
	if byLabels(cfg.CPU) {
		labelled := cpuFromLabels(object, a.opts.Catalog)
		labelled.TelemetryAvailable = cpu.TelemetryAvailable
		cpu, found.Network, found.Quality = labelled, nil, nil
		found.Memory = &v1alpha1.Memory{TotalBytes: object.Status.Capacity.Memory().Value()}
	}
	if byLabels(cfg.GPU) {
		labelled := gpuFromLabels(object, a.opts.GPUProductLabels, a.opts.Catalog)
		labelled.TelemetryAvailable = gpu.TelemetryAvailable
		gpu = labelled
	}
	cpu.TelemetryAvailable = reachable(cfg.CPU.Source, cpu.TelemetryAvailable)
	cpu.ControlAvailable = !cfg.SimulateOnly && reachable(cfg.CPU.Control, cpu.ControlAvailable)
	gpu.TelemetryAvailable = gpu.Present && reachable(cfg.GPU.Source, gpu.TelemetryAvailable)
	gpu.ControlAvailable = gpu.Present && !cfg.SimulateOnly && reachable(cfg.GPU.Control, gpu.ControlAvailable)
	found.CPU, found.GPU = cpu, gpu
	return recognise(found, a.opts.Catalog)
}

func reachable(b config.Backend, onHost bool) bool {
	return b.Kind == config.BackendHTTP || b.Kind == config.BackendHost && onHost
}

func sockets(cpu *v1alpha1.CPUInfo) model.Devices {
	d := model.Devices{RawModel: cpu.RawModel, Count: cpu.Sockets}
	if r := cpu.CapRange; r != nil {
		d.MinWatts, d.MaxWatts = r.MinWattsPerSocket, r.MaxWattsPerSocket
	}
	return d
}

func gpus(gpu *v1alpha1.GPUInfo) model.Devices {
	d := model.Devices{RawModel: gpu.RawModel, Count: gpu.Count}
	if r := gpu.CapRangePerGpu; r != nil {
		d.MinWatts, d.MaxWatts = r.MinWatts, r.MaxWatts
	}
	return d
}
