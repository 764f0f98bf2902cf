package source

import (
	"cmp"
	"context"
	"maps"
	"slices"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/model"
)

// rateError is how far a rate may overstate a container that has every core of its node, as scrapes are not evenly timed.
const rateError = 1.1

// anyNode is larger than any machine, and stands for a node of unknown size.
var anyNode = model.Sample{CPU: model.Microcores(2000), Memory: 64 << 40}

// peaks has the highest CPU and memory of each container, or the most that it could have used.
type peaks map[model.SeriesKey]model.Sample

func (p peaks) add(key model.SeriesKey, samples ...model.Sample) {
	highest := p[key]
	for _, sample := range samples {
		highest = larger(highest, sample)
	}
	p[key] = highest
}

func larger(a, b model.Sample) model.Sample {
	return model.Sample{CPU: max(a.CPU, b.CPU), Memory: max(a.Memory, b.Memory)}
}

func exceeds(reading, node model.Sample) bool {
	return reading.CPU > node.CPU || reading.Memory > node.Memory
}

func orAnyNode(node model.Sample) model.Sample {
	return model.Sample{CPU: cmp.Or(node.CPU, anyNode.CPU), Memory: cmp.Or(node.Memory, anyNode.Memory)}
}

// exceededNodes gives the size of the node of each container that read more than that. It goes by the nodes of
// the span and not of today, since an autoscaler may have removed the large node on which a reading was true.
func (s *Source) exceededNodes(ctx context.Context, span model.Span, highest peaks) (peaks, error) {
	if len(highest) == 0 {
		return nil, nil
	}
	in := s.over(s.around(span))
	nodes, err := s.nodeSizes(ctx, in)
	if err != nil {
		return nil, err
	}
	var largest model.Sample
	smallest := anyNode
	for _, node := range nodes {
		largest, node = larger(largest, node), orAnyNode(node)
		smallest = model.Sample{CPU: min(smallest.CPU, node.CPU), Memory: min(smallest.Memory, node.Memory)}
	}
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(highest)), func(key model.SeriesKey) bool { return !exceeds(highest[key], smallest) })
	if len(keys) == 0 {
		return nil, nil
	}
	slices.SortFunc(keys, compareKeys)
	infos, err := s.read(ctx, podInfo.during(), in.of(keys, false))
	if err != nil {
		return nil, err
	}
	hosts := peaks{}
	for _, series := range infos {
		if name := label(series, "node"); name != "" {
			hosts.add(podKey(series), orAnyNode(nodes[name]))
		}
	}
	exceeded := peaks{}
	for _, key := range keys {
		if node := cmp.Or(hosts[model.SeriesKey{Namespace: key.Namespace, Pod: key.Pod}], orAnyNode(largest)); exceeds(highest[key], node) {
			exceeded[key] = node
		}
	}
	return exceeded, nil
}

// nodeSizes asks kube-state-metrics, else cAdvisor. A size that is unknown is 0.
func (s *Source) nodeSizes(ctx context.Context, in scope) (map[string]model.Sample, error) {
	nodes := map[string]model.Sample{}
	add := func(series *prom.SampleStream, isCPU bool) {
		name, v := cmp.Or(label(series, "node"), label(series, "instance")), value(series)
		switch {
		case whyInvalid(v) != "":
		case isCPU:
			nodes[name] = larger(nodes[name], model.Sample{CPU: model.Microcores(v * rateError)})
		default:
			nodes[name] = larger(nodes[name], model.Sample{Memory: model.Amount(v)})
		}
	}
	capacities, err := s.read(ctx, nodeSizes, in)
	for _, series := range capacities {
		add(series, label(series, "resource") == "cpu")
	}
	if err != nil || len(nodes) > 0 {
		return nodes, err
	}
	g := s.group(ctx, in)
	cores, bytes := g.ask(machineCores), g.ask(machineBytes)
	if err := g.Wait(); err != nil {
		return nil, err
	}
	for i, series := range slices.Concat(*cores, *bytes) {
		add(series, i < len(*cores))
	}
	return nodes, nil
}

func (s *Source) dropAboveNodes(all samplesByKey, exceeded peaks) {
	cpu, memory := 0, 0
	for key, node := range exceeded {
		for i := range all[key] {
			sample := &all[key][i]
			if sample.Memory > node.Memory {
				sample.Memory = model.Missing
				memory++
			}
			if sample.CPU > node.CPU {
				dropCPU(sample)
				cpu++
			}
		}
	}
	s.drop(cpuSeconds, AboveNode, cpu)
	s.drop(workingSet, AboveNode, memory)
}
