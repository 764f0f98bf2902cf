package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/recommender/internal/calibrate"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// sampled is about how many pods a calibration replays. More would add time, and little evidence.
const sampled = 4000

// sample takes whole nodes, so that workloads that stand together are replayed together.
func (c *cluster) sample() (sample calibrate.Sample) {
	nodes := slices.DeleteFunc(slices.Clone(c.nodes), func(node *model.Node) bool { return len(c.podsOnNode[node.Name]) == 0 })
	if len(nodes) == 0 {
		return sample
	}
	pods, containers := 0, map[history.Key]*calibrate.Container{}
	for _, node := range nodes {
		pods += len(c.podsOnNode[node.Name])
	}
	for i := 0; i < len(nodes); i += 1 + pods/sampled {
		for _, pod := range c.podsOnNode[nodes[i].Name] {
			var replayed []*calibrate.Container
			for j := range pod.Containers {
				key := history.KeyOf(pod, pod.Containers[j].Name)
				if containers[key] == nil {
					if replayed == nil {
						replayed = c.replayed(pod)
					}
					containers[key] = replayed[j]
				}
				sample.Containers = append(sample.Containers, containers[key])
			}
		}
	}
	// Headroom pools less on a small node, so the lower quartile stands for all.
	for _, r := range model.AllResources {
		slices.SortFunc(nodes, func(a, b *model.Node) int { return cmp.Compare(a.Allocatable.Get(r), b.Allocatable.Get(r)) })
		sample.Node.Set(r, nodes[(len(nodes)-1)/4].Allocatable.Get(r))
	}
	return sample
}

// replayed is a pod's containers as a calibration needs them. It is called before any workload has its request.
func (c *cluster) replayed(pod *model.Pod) (containers []*calibrate.Container) {
	evidence := c.workloadEvidence(pod)
	p := sizing.Admission(c.subject(pod), evidence)
	for i, change := range p.Containers {
		key := history.KeyOf(pod, change.Name)
		container := &calibrate.Container{KeepsPeak: c.keepsPeak(key.Workload)}
		for _, r := range model.AllResources {
			if calibrate.DueFor(&c.calibration, r, c.at, c.config) {
				container.Hours[r] = c.history.Hours(key, r)
			}
			container.Fixed[r] = change.To.Requests.Get(r)
			if evidence[i].Sufficient() && c.history.Foreseeable(key, c.config.Evict) && !p.Guaranteed && !change.KeepsRequest(r) && !change.Idle[r] &&
				sizing.MayFollowForecast(p, r, c.config.Evict) {
				container.Fixed[r] = model.Missing
			}
		}
		if need := c.relievedNeed(key); need > 0 && container.Fixed[model.CPU] == model.Missing {
			container.Fixed[model.CPU] = need
		}
		containers = append(containers, container)
	}
	return containers
}

// usage is a snapshot's recent samples, node by node.
func (c *cluster) usage(snapshot *model.Snapshot) calibrate.Usage {
	return calibrate.Usage{Span: snapshot.Recent, Step: time.Minute, Nodes: func(yield func(model.Resources, [][]model.Sample) bool) {
		sampled := map[model.SeriesKey]*model.Series{}
		for i := range snapshot.Series {
			if s := &snapshot.Series[i]; s.Known() && s.Samples != nil {
				sampled[s.SeriesKey] = s
			}
		}
		var samples [][]model.Sample
		for _, node := range c.nodes {
			samples = samples[:0]
			for _, pod := range c.podsOnNode[node.Name] {
				for i := range pod.Containers {
					if s := sampled[model.SeriesKey{Namespace: pod.Namespace, Pod: pod.Name, Container: pod.Containers[i].Name}]; s != nil {
						samples = append(samples, s.Samples)
					}
				}
			}
			if !yield(node.Allocatable, samples) {
				return
			}
		}
	}}
}
