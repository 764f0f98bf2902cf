package decide

import (
	"cmp"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/recommender/internal/calibrate"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// sampled is about how many pods a calibration replays. More would add time, and little evidence.
const sampled = 4000

// settled is a workload container's size in one resource under the strategy `calibrated`; zero if it has none.
type settled struct{ need, request, usual, highest model.Amount }

// settle gives each running workload its request, after finding the levels if they are due.
func (c *cluster) settle() {
	if calibrate.Due(&c.calibration, c.at, c.config) {
		calibrate.Find(&c.calibration, c.sample(), c.at, c.config)
	}
	for key, t := range c.tracked {
		if c.replicas[key.Workload] == 0 || !c.history.Foreseeable(key, c.config.Evict) {
			continue
		}
		e, keepsPeak := c.history.Workload(key), c.keepsPeakMemory(key.Workload)
		for _, r := range model.AllResources {
			aim, u := calibrate.Aim(&c.calibration, r), &e.Usage[r]
			if !e.Sufficient() || !aim.Calibrated && !aim.Evict {
				continue
			}
			outlook := c.history.Outlook(key, aim)
			need := aim.Need(outlook, u, keepsPeak && r == model.Memory)
			t.settled[r] = settled{need: need, request: aim.Settle(t.held[r], need, u), usual: outlook.Usual, highest: u.Highest}
		}
	}
}

func (c *cluster) keepsPeakMemory(w model.Workload) bool {
	return c.replicas[w] <= 1 || sizing.KeepsPeakMemory(c.subject(c.podsOfWorkload[w][0]), c.replicas[w])
}

// complete adds the workload's size to the estimate of the workload or of one of its pods.
func (s settled) complete(u *model.Estimate) {
	// A pod that has a history of its own, as on its DaemonSet's node, needs no more than that shows.
	if u.Request = s.request; u.Highest < s.highest {
		u.Request = min(u.Request, u.Highest)
	}
	u.Need, u.Expected = min(max(s.need, u.Base), u.Request), min(max(s.usual, u.Base), u.Request)
}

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
			for j := range pod.Containers {
				key := history.Key{Workload: pod.Workload(), Container: pod.Containers[j].Name}
				if containers[key] == nil {
					containers[key] = c.replayed(pod, j, key)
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

// replayed is a pod's i-th container as a calibration needs it. It is called before any workload has its request.
func (c *cluster) replayed(pod *model.Pod, i int, key history.Key) *calibrate.Container {
	evidence := c.workloadEvidence(pod)
	p := sizing.Admission(c.subject(pod), evidence)
	container := &calibrate.Container{KeepsPeakMemory: c.keepsPeakMemory(key.Workload)}
	for _, r := range model.AllResources {
		container.Hours[r], container.Fixed[r] = c.history.Hours(key, r), p.Containers[i].To.Requests.Get(r)
		if evidence[i].Sufficient() && c.history.Foreseeable(key, c.config.Evict) && !p.Guaranteed && !p.Containers[i].Excluded[r] &&
			sizing.MayFollowForecast(p, r, c.config.Evict) {
			container.Fixed[r] = model.Missing
		}
	}
	return container
}

// usage is the recent samples, node by node.
func (c *cluster) usage() calibrate.Usage {
	return calibrate.Usage{Span: c.history.Recent(), Step: c.history.Step(), Nodes: func(yield func(model.Resources, [][]model.Sample) bool) {
		var samples [][]model.Sample
		for _, node := range c.nodes {
			samples = samples[:0]
			for _, pod := range c.podsOnNode[node.Name] {
				for i := range pod.Containers {
					samples = append(samples, c.history.Samples(pod, pod.Containers[i].Name))
				}
			}
			if !yield(node.Allocatable, samples) {
				return
			}
		}
	}}
}
