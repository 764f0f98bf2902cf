package source

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/gpus"
)

// gpuExporter matches the pods of dcgm-exporter and of Tare's agent. A scrape puts their names on the series of a free GPU.
var gpuExporter = regexp.MustCompile(`dcgm-exporter|tare.*-agent(-gpu)?-[a-z0-9]{5}$`)

// gpuDevice is a GPU, or one of its MIG slices.
type gpuDevice struct{ gpu, slice, profile string }

func (d gpuDevice) String() string {
	return strings.TrimRight(d.gpu+"/"+d.slice+"/"+d.profile, "/")
}

// gpuHolder is a device with one of its pods, or with none.
type gpuHolder struct {
	gpuDevice
	namespace, pod string
}

func deviceOf(series *prom.SampleStream) gpuDevice {
	place := cmp.Or(label(series, "Hostname"), label(series, "hostname"), label(series, "instance")) + ":" + label(series, "gpu")
	return gpuDevice{cmp.Or(label(series, "UUID"), label(series, "uuid"), place), label(series, "GPU_I_ID"), label(series, "GPU_I_PROFILE")}
}

func holderOf(series *prom.SampleStream) (gpuHolder, bool) {
	h := gpuHolder{deviceOf(series), label(series, "namespace"), label(series, "pod")}
	if label(series, "pod_namespace") != "" {
		h.namespace, h.pod = label(series, "pod_namespace"), label(series, "pod_name")
	}
	if h.namespace == "" || h.pod == "" || gpuExporter.MatchString(h.pod) {
		h.namespace, h.pod = "", ""
	}
	return h, true
}

// gpuReadings has each minute of a span. Series that two scrapers or two exporters give are merged.
type gpuReadings struct {
	span                model.Span
	utilisation, memory map[gpuHolder]timeline
	size                map[gpuDevice]timeline
	watts               map[string]timeline
	// models and nodes are by GPU.
	models, nodes map[string]string
	// sharers counts each device's pods, and sliced marks the GPUs that have MIG slices.
	sharers map[gpuDevice][]int
	sliced  map[string][]bool
}

// GPUHours reads each pod's use of each GPU in a span, without lineages. It takes one query where there are no GPUs.
func (s *Source) GPUHours(ctx context.Context, span model.Span, known []model.Node) ([]model.GPUHour, error) {
	utilisation, err := s.measure(ctx, gpuUtilisation, s.eachMinute(span))
	if err != nil || len(utilisation) == 0 {
		return nil, err
	}
	g := newGroup(ctx, s.eachMinute(span), s.measure)
	memory, size, watts := g.ask(gpuMemoryUsed), g.ask(gpuMemorySize), g.ask(gpuWatts)
	if err := g.Wait(); err != nil {
		return nil, err
	}
	r := gpuReadings{
		span: span, utilisation: timelines(utilisation, span, holderOf), memory: timelines(*memory, span, holderOf),
		size:   timelines(*size, span, func(series *prom.SampleStream) (gpuDevice, bool) { return deviceOf(series), true }),
		watts:  timelines(*watts, span, func(series *prom.SampleStream) (string, bool) { return deviceOf(series).gpu, true }),
		models: map[string]string{}, nodes: map[string]string{},
	}
	for _, series := range utilisation {
		gpu := deviceOf(series).gpu
		// dcgm-exporter can copy a pod's labels, and model is a common one.
		r.models[gpu] = max(r.models[gpu], cmp.Or(label(series, "modelName"), label(series, "model")))
	}
	placed := []prom.Matrix{utilisation}
	names, err := s.nameNodes(ctx, span, known, placed)
	if err != nil {
		return nil, err
	}
	for _, series := range placed[0] {
		node, _ := names.find(series)
		r.nodes[deviceOf(series).gpu] = max(r.nodes[deviceOf(series).gpu], node)
	}
	r.countSharers()
	var hours []model.GPUHour
	for _, h := range slices.SortedFunc(maps.Keys(r.utilisation), func(a, b gpuHolder) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.pod, b.pod), cmp.Compare(a.String(), b.String()))
	}) {
		if h.pod == "" || slices.Contains(s.namespaces, h.namespace) || len(s.namespaces) == 0 && !slices.Contains(s.excluded, h.namespace) {
			hours = append(hours, r.hours(h)...)
		}
	}
	return hours, nil
}

func (r *gpuReadings) countSharers() {
	r.sharers, r.sliced = map[gpuDevice][]int{}, map[string][]bool{}
	for h, line := range r.utilisation {
		if r.sharers[h.gpuDevice] == nil {
			r.sharers[h.gpuDevice] = make([]int, len(line))
		}
		if r.sliced[h.gpu] == nil {
			r.sliced[h.gpu] = make([]bool, len(line))
		}
		for i, v := range line {
			if v != absent && h.pod != "" {
				r.sharers[h.gpuDevice][i]++
			}
			if v != absent && h.slice != "" {
				r.sliced[h.gpu][i] = true
			}
		}
	}
}

// hours counts each GPU once: it is free only while no exporter names a pod, and whole only while none shows slices.
func (r *gpuReadings) hours(h gpuHolder) (hours []model.GPUHour) {
	device, whole := h.String(), gpus.SliceShare(r.models[h.gpu], h.profile)
	memory, size, watts := r.memory[h], r.size[h.gpuDevice], r.watts[h.gpu]
	places := map[model.GPUHourKey]int{}
	for i, utilisation := range r.utilisation[h] {
		sharers := r.sharers[h.gpuDevice][i]
		if utilisation == absent || h.pod == "" && sharers > 0 || h.slice == "" && r.sliced[h.gpu][i] {
			continue
		}
		start, index := model.HourOf(r.span.Minute(i))
		minute := model.GPUHour{
			GPUHourKey: model.GPUHourKey{Start: start, Namespace: h.namespace, Pod: h.pod, Device: device, Sharers: max(sharers, 1)},
			Node:       r.nodes[h.gpu], Model: r.models[h.gpu], Profile: h.profile, Share: whole / float64(max(sharers, 1)),
			Minutes: 1 << index, Utilisation: utilisation, Watts: max(watts.at(i), 0),
			PeakMemory: gpuBytes(memory.at(i)), Memory: gpuBytes(size.at(i)),
		}
		if utilisation >= gpus.IdleBelow {
			minute.Busy = minute.Minutes
		}
		if place, ok := places[minute.GPUHourKey]; ok {
			hours[place].Add(minute)
		} else {
			places[minute.GPUHourKey], hours = len(hours), append(hours, minute)
		}
	}
	return hours
}

func gpuBytes(v float64) model.Amount {
	if v == absent {
		return model.Missing
	}
	return model.Amount(v)
}
