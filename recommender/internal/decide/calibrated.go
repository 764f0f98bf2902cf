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

// settled is a workload container's size in one resource under the strategy `calibrated`; zero if it has none.
type settled struct{ need, request, usual, highest model.Amount }

// settle gives each running workload its request, after finding the levels if they are due.
func (c *cluster) settle() {
	if calibrate.Due(&c.calibration, c.at, c.config) {
		calibrate.Find(&c.calibration, c.sample(), c.at, c.config)
	}
	type sized struct {
		*tracked
		usage     model.PerResource[model.Estimate]
		keepsPeak model.PerResource[bool]
	}
	keys, containers := make([]history.Key, 0, len(c.tracked)), make([]sized, 0, len(c.tracked))
	for key, t := range c.tracked {
		if c.replicas[key.Workload] == 0 || !c.history.Foreseeable(key, c.config.Evict) {
			continue
		}
		if e := c.history.Workload(key); e.Sufficient() {
			t.relieved = c.relievedNeed(key)
			keys, containers = append(keys, key), append(containers, sized{t, e.Usage, c.keepsPeak(key.Workload)})
		}
	}
	for _, r := range model.AllResources {
		aim := calibrate.Aim(&c.calibration, r)
		if !aim.Calibrated && !aim.Evict {
			continue
		}
		for i, outlook := range c.history.Outlooks(keys, aim) {
			t, u := &containers[i], &containers[i].usage[r]
			need := aim.Need(outlook, u, t.keepsPeak[r])
			t.settled[r] = settled{need: need, request: aim.Settle(t.held[r], need, u), usual: outlook.Usual, highest: u.Highest}
		}
	}
	// An HPA makes room by adding replicas, so such a size looks at the whole cycle, and needs no level.
	aim := sizing.Aim{Resource: model.CPU, Node: c.calibration.Node.Get(model.CPU)}
	for i := range containers {
		if t, u := &containers[i], &containers[i].usage[model.CPU]; t.relieved > 0 {
			t.settled[model.CPU] = settled{need: t.relieved, request: aim.Settle(t.held[model.CPU], t.relieved, u), highest: u.Highest}
		}
	}
}

// manyReplicas is how many can be moved in the two hours before a peak, at one in each run.
const manyReplicas = 24

// keepsPeak says in which resources a workload can't count on its neighbours' room. Replicas rise
// together, so many of them fill many nodes at once, and more than evictions can relieve.
func (c *cluster) keepsPeak(w model.Workload) model.PerResource[bool] {
	replicas := c.replicas[w]
	crowded := replicas > manyReplicas
	return model.PerResource[bool]{
		model.CPU:    crowded,
		model.Memory: crowded || replicas <= 1 || sizing.KeepsPeakMemory(c.subject(c.podsOfWorkload[w][0]), replicas),
	}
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
			var replayed []*calibrate.Container
			for j := range pod.Containers {
				key := history.Key{Workload: pod.Workload(), Container: pod.Containers[j].Name}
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
		key := history.Key{Workload: pod.Workload(), Container: change.Name}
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
