package decide

import (
	"slices"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/recommender/internal/headroom"
)

// scenario is a node's layout if the pods of some modes were changed.
type scenario struct {
	node   headroom.Node
	layout headroom.Layout
	// rationed is nil if the node fits.
	rationed [][]model.Size
	// needy is the node by which evictions are planned, and needs its layout. atRisk says in which resource a raise without room matters.
	needy    headroom.Node
	needs    headroom.Layout
	atRisk   model.PerResource[bool]
	eviction headroom.Eviction
}

var strategies = map[string]sizing.Strategy{
	config.StrategyCalibrated: sizing.Settled, config.StrategyMaxSpike: sizing.MaxSpike, config.StrategyPeak: sizing.AllSpikes,
}

// planNode plans the pods in apply mode among themselves, and previews the rest as if all applied.
func (c *cluster) planNode(node *model.Node) (model.NodePlan, []model.PodPlan) {
	var members []*member
	for _, pod := range c.podsOnNode[node.Name] {
		members = append(members, c.member(pod, node))
	}
	applied := c.layOut(node, members, model.ModeApply)
	preview := applied
	if slices.ContainsFunc(members, func(m *member) bool { return m.mode == model.ModeRecommend }) {
		preview = c.layOut(node, members, model.ModeApply, model.ModeRecommend)
	}

	plan := model.NodePlan{
		Node: node.Name, Allocatable: node.Allocatable, Requested: applied.node.Requested(),
		Needed: applied.needs.Total, Pool: applied.layout.Pool, Fits: applied.atRisk == model.PerResource[bool]{},
		Short: applied.short(),
	}
	pods := make([]model.PodPlan, len(members))
	for i, m := range members {
		sizes := m.Pod.Sizes()
		if m.mode != model.ModeApply {
			pods[i] = preview.planPod(i, m)
		} else {
			pods[i] = applied.planPod(i, m)
			for j, container := range pods[i].Containers {
				sizes[j] = container.Target
			}
		}
		if len(applied.eviction.Evict) > 0 {
			pods[i].Frees = applied.needy.Frees(applied.needs, i)
		}
		plan.Planned = plan.Planned.Add(m.Pod.Footprint(sizes))
	}
	if plan.Fits && applied.rationed != nil {
		plan.Needed = plan.Planned
	}
	return plan, pods
}

func (c *cluster) layOut(node *model.Node, members []*member, changed ...model.Mode) scenario {
	s := scenario{node: headroom.Node{Allocatable: node.Allocatable, Strategy: strategies[c.config.Strategy]}}
	// Demand for CPU may be Tare's own doing then, and is no reason to evict.
	constrained := c.constrained(node)
	late := c.hasLatePods(node)
	for _, m := range members {
		pod := m.changed()
		if !slices.Contains(changed, m.mode) {
			pod = m.unchanged()
		}
		pod.Evictable[model.CPU] = pod.Evictable[model.CPU] && !constrained
		if late {
			pod.Evictable = model.PerResource[bool]{}
		}
		s.node.Pods = append(s.node.Pods, pod)
	}
	s.layout = s.node.Layout()
	s.needy, s.needs = s.node, s.layout
	switch {
	case s.layout.Total.Within(node.Allocatable):
		return s
	case c.calibrated():
		// Without evictions there is no later remedy, and without a level a need is a peak.
		var patient model.PerResource[bool]
		for _, r := range model.AllResources {
			patient[r] = c.config.Evict && c.calibration.Levels[r].Found
		}
		s.needy, s.needs, s.atRisk = s.node.AtNeed(patient)
		s.rationed = s.node.Triage(s.layout)
	default:
		s.rationed, s.atRisk = s.node.Ration(s.layout), model.PerResource[bool]{true, true}
	}
	if s.atRisk != (model.PerResource[bool]{}) {
		s.eviction = s.needy.Eviction()
	}
	return s
}

func (s scenario) planPod(i int, m *member) model.PodPlan {
	var rationed []model.Size
	if s.rationed != nil {
		rationed = s.rationed[i]
	}
	plan := model.PodPlan{
		Workload: m.Pod.Workload(), Pod: m.Pod.Name, UID: m.Pod.UID, Node: m.Pod.Node, Mode: m.mode, Ranking: m.ranking,
		Evict:         slices.Contains(s.eviction.Evict, i),
		EvictionOrder: slices.Index(slices.Concat(s.eviction.Evict, s.eviction.Reserve), i) + 1,
	}
	if plan.EvictionOrder > 0 {
		plan.EvictFor = s.needy.Pods[i].Evictable
	}
	plan.Containers = slices.Grow(plan.Containers, len(m.Pod.Containers))
	for j, c := range m.Target(s.layout.Sizes[i], rationed).Containers {
		var unmet model.Resources
		for _, r := range model.AllResources {
			if granted := c.To.Requests.Get(r); s.atRisk[r] && granted < s.needs.Sizes[i][j].Requests.Get(r) {
				unmet.Set(r, s.layout.Sizes[i][j].Requests.Get(r)-granted)
			}
		}
		plan.Containers = append(plan.Containers, model.ContainerPlan{
			Name: c.Name, Image: c.Image, Notes: c.Notes, Usage: m.Evidence[j].Usage, CPUWait: m.cpuWait[j],
			Declared: c.Declared, Current: c.Current, Target: c.To, Unmet: unmet, Excluded: c.Excluded,
		})
	}
	return plan
}

// short is the part of a node's shortage that its evictions end.
func (s scenario) short() (short model.Resources) {
	if len(s.eviction.Evict) == 0 {
		return short
	}
	freed := s.needy.Frees(s.needs, s.eviction.Evict...)
	for _, r := range model.AllResources {
		cause := slices.ContainsFunc(s.eviction.Evict, func(i int) bool { return s.needy.Pods[i].Evictable[r] })
		if lack := s.needs.Total.Get(r) - s.node.Allocatable.Get(r); cause && lack > 0 && lack <= freed.Get(r) {
			short.Set(r, lack)
		}
	}
	return short
}

func (c *cluster) autoscaled(node *model.Node) bool {
	return c.config.NodeAutoscaler == config.AutoscalerPresent || c.config.NodeAutoscaler == config.AutoscalerDetect && node.Autoscaled
}

// constrained reports whether QoS suppression is in force on a node, or it or a CPU cap held a pod back in the last hour.
func (c *cluster) constrained(node *model.Node) bool {
	return slices.ContainsFunc(c.podsOnNode[node.Name], func(pod *model.Pod) bool {
		return pod.Suppressible() || c.history.Constrained(pod)
	})
}

// relativeLoad is the load per core, or nil where Tare's own caps may have raised it.
func (c *cluster) relativeLoad(node *model.Node, load1 float64) *float64 {
	if node.Capacity.CPU == 0 || c.constrained(node) {
		return nil
	}
	return new(load1 * float64(model.Core) / float64(node.Capacity.CPU))
}

// member is a pod as it takes part in its node's plan.
type member struct {
	guard.Subject
	*sizing.Running
	mode    model.Mode
	ranking model.Ranking
	// cpuWait is parallel to the pod's containers.
	cpuWait []int32
}

func (c *cluster) member(pod *model.Pod, node *model.Node) *member {
	s := c.subject(pod)
	s.MaxRequests, s.OldResize = c.maxRequests.of(pod), node.OldResize
	evidence, cpuWait := make([]model.Evidence, len(pod.Containers)), make([]int32, len(pod.Containers))
	for i, container := range pod.Containers {
		evidence[i], cpuWait[i] = c.history.Running(pod, container.Name)
		evidence[i] = c.complete(evidence[i], pod, &pod.Containers[i])
	}
	around := sizing.Surroundings{
		Workload: func() []model.Evidence { return c.workloadEvidence(pod) },
		Replicas: c.replicas[pod.Workload()], Autoscaled: c.autoscaled(node),
	}
	return &member{Subject: s, Running: sizing.NewRunning(s, evidence, around), mode: s.Mode(), ranking: s.Ranking(around.Replicas), cpuWait: cpuWait}
}

// changed is the pod as it enters the pool.
func (m *member) changed() headroom.Pod {
	return headroom.Pod{Pod: m.Pod, Ranking: m.ranking, Demands: m.Demands, Spike: m.Spike, Evictable: m.Sized}
}

// unchanged is the pod as it counts when Tare won't change it.
func (m *member) unchanged() headroom.Pod {
	pod := headroom.Pod{Pod: m.Pod, Demands: make([]model.PerResource[sizing.Demand], len(m.Evidence))}
	for i, c := range m.Pod.Containers {
		for _, r := range model.AllResources {
			pod.Demands[i][r] = sizing.Pinned(c.Current.Requests.Get(r))
		}
	}
	return pod
}
