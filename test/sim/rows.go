package sim

import (
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// Inventory is what a collector would store of the objects at a time.
func (f *Fleet) Inventory(at time.Time) model.Inventory {
	inventory := model.Inventory{At: at, Namespaces: slices.Clone(f.Namespaces)}
	for i := range f.Nodes {
		inventory.Nodes = append(inventory.Nodes, kube.Node(f.Nodes[i].object(i), nil))
	}
	hpas := map[string][]model.HPA{}
	for p := range f.Pods(at, at) {
		pod := p.inventory(p.object(at))
		inventory.Pods = append(inventory.Pods, pod)
		if w := p.Workload; w.HPA && p.Replica == 0 {
			hpas[w.Namespace] = append(hpas[w.Namespace], kube.HPAs(w.hpa())...)
		}
	}
	for i := range inventory.Namespaces {
		inventory.Namespaces[i].HPAs = hpas[inventory.Namespaces[i].Name]
	}
	return inventory
}

func (p Pod) inventory(object *corev1.Pod) model.Pod { return kube.Pod(object, p.owners(), nil) }

// Series has an entry for each of the pod's containers, without samples.
func (p Pod) Series() (series []model.Series) {
	pod := model.Pod{Namespace: p.Workload.Namespace, Name: p.Name(), Node: p.Node.Name, Owners: p.owners()}
	for _, c := range p.Workload.containers() {
		key := model.SeriesKey{Namespace: pod.Namespace, Pod: pod.Name, Container: c.Name}
		series = append(series, model.Series{SeriesKey: key, Lineage: pod.Lineage(), Node: pod.Node})
	}
	return series
}

// sample is that of the minute that ends at a time.
func (p Pod) sample(usage Usage, minute time.Time) model.Sample {
	s, ok := usage(minute, p.Replica)
	if !ok || !minute.After(p.From) || minute.After(p.To) {
		return model.NoSample
	}
	sample := model.Sample{CPU: model.Microcores(s.Cores), Memory: model.Amount(s.Bytes)}
	if p.Node.PSI == PSIReal {
		sample.CPUWait = int32(s.CPUWait * model.FullCPUWait)
	}
	return sample
}

// Batch is the usage and the start-ups that a collector would read of some minutes, and the nodes' load and power.
func (f *Fleet) Batch(span model.Span) model.Batch {
	b, cores := model.Batch{Span: span}, map[*Node][]float64{}
	for i := range f.Nodes {
		cores[&f.Nodes[i]] = make([]float64, span.Minutes())
	}
	for p := range f.Pods(span.From, span.To.Add(-time.Minute)) {
		containers, used := p.Workload.containers(), cores[p.Node]
		for i, series := range p.Series() {
			for m := range used {
				sample := p.sample(containers[i].Usage, span.Minute(m))
				series.Place(span, span.Minute(m), sample)
				used[m] += float64(max(sample.CPU, 0)) / 1e6
				if span.Minute(m).Sub(p.From) == time.Minute && !sample.Empty() {
					b.Startups = append(b.Startups, model.Startup{SeriesKey: series.SeriesKey, At: span.Minute(m), CPU: 2 * sample.CPU})
				}
			}
			if series.Samples != nil {
				b.Series = append(b.Series, series)
			}
		}
	}
	for m := range span.Minutes() {
		for i := range f.Nodes {
			node := &f.Nodes[i]
			used := cores[node][m]
			b.Nodes = append(b.Nodes, model.NodeSample{
				Node: node.Name, Minute: span.Minute(m), Load1: &used, CPUWatts: new(watts(node.Allocatable, used)), CPUSource: "kepler",
			})
		}
	}
	return b
}

// Summaries yields those of one hour. To be cheap, each is made from a few of the hour's minutes, and claims them all.
// The pods must be those of Pods. Each summary comes with the index of its container among all their Series.
func Summaries(pods []Pod, hour time.Time) iter.Seq2[int, model.Summary] {
	const apart, allMinutes = 15, 1<<model.MinutesPerHour - 1
	return func(yield func(int, model.Summary) bool) {
		var samples [model.MinutesPerHour / apart]model.Sample
		first := 0
		for _, p := range pods {
			if !hour.Before(p.From) && hour.Before(p.To) {
				for i, c := range p.Workload.containers() {
					for m := range samples {
						samples[m] = p.sample(c.Usage, hour.Add(time.Duration(m*apart+1)*time.Minute))
					}
					summary := model.Summarise(samples[:], apart)
					summary.Minutes = model.PerResource[uint64]{allMinutes, allMinutes}
					if !yield(first+i, summary) {
						return
					}
				}
			}
			first += 1 + len(p.Workload.Sidecars)
		}
	}
}
