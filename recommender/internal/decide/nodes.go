package decide

import (
	"slices"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/recommender/internal/calibrate"
	"github.com/tare-k8s/tare/recommender/internal/headroom"
)

// scenario is a node's layout if the pods of some modes were changed.
type scenario struct {
	node   headroom.Node
	layout headroom.Layout
	// rationed is nil if the node fits.
	rationed [][]model.Size
	eviction headroom.Eviction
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
		Needed: applied.layout.Total, Pool: applied.layout.Pool, Fits: applied.rationed == nil,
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
			pods[i].Frees = applied.node.Frees(applied.layout, i)
		}
		plan.Planned = plan.Planned.Add(m.Pod.Footprint(sizes))
	}
	// Where some pods apply, theirs is the pool that the promise is about.
	if slices.ContainsFunc(members, func(m *member) bool { return m.mode == model.ModeApply }) {
		preview = applied
	}
	preview.record(c.calibration)
	return plan, pods
}

func (c *cluster) layOut(node *model.Node, members []*member, changed ...model.Mode) scenario {
	s := scenario{node: headroom.Node{Allocatable: node.Allocatable, Strategy: c.calibration.Strategy}}
	// Demand for CPU may be Tare's own doing then, and is no reason to evict.
	constrained := c.constrained(node)
	doubtful := c.doubtful(node)
	for _, m := range members {
		pod := m.changed()
		if !slices.Contains(changed, m.mode) {
			pod = m.unchanged()
		}
		pod.Evictable[model.CPU] = pod.Evictable[model.CPU] && !constrained
		if doubtful {
			pod.Evictable = model.PerResource[bool]{}
		}
		s.node.Pods = append(s.node.Pods, pod)
	}
	if s.layout = s.node.Layout(); !s.layout.Total.Within(node.Allocatable) {
		s.rationed, s.eviction = s.node.Ration(s.layout), s.node.Eviction()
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
		plan.EvictFor = s.node.Pods[i].Evictable
	}
	for j, c := range m.Target(s.layout.Sizes[i], rationed).Containers {
		var unmet model.Resources
		for _, r := range model.AllResources {
			if rationed != nil {
				unmet.Set(r, max(s.layout.Sizes[i][j].Requests.Get(r)-c.To.Requests.Get(r), 0))
			}
		}
		plan.Containers = append(plan.Containers, model.ContainerPlan{
			Name: c.Name, Image: c.Image, Notes: c.Notes, Usage: m.Evidence[j].Usage, CPUWait: m.cpuWait[j],
			Declared: c.Declared, Current: c.Current, Target: c.To, Unmet: unmet, Excluded: c.Excluded,
		})
	}
	return plan
}

// record leaves the scenario's pools for later runs to compare with their usage.
func (s scenario) record(run *calibrate.Run) {
	granted := s.layout.Sizes
	if s.rationed != nil {
		granted = s.rationed
	}
	for _, r := range model.AllResources {
		pool := calibrate.Pool{Demands: s.node.Demands(r)}
		for i, pod := range s.node.Pods {
			for j, c := range pod.Containers {
				pool.Containers = append(pool.Containers, calibrate.ID(model.SeriesKey{Namespace: pod.Namespace, Pod: pod.Name, Container: c.Name}))
				pool.Wanted, pool.Granted = append(pool.Wanted, s.layout.Sizes[i][j].Requests.Get(r)), append(pool.Granted, granted[i][j].Requests.Get(r))
			}
		}
		run.Record(r, pool)
	}
}

// short is the part of a node's shortage that its evictions end.
func (s scenario) short() (short model.Resources) {
	if len(s.eviction.Evict) == 0 {
		return short
	}
	freed := s.node.Frees(s.layout, s.eviction.Evict...)
	for _, r := range model.AllResources {
		cause := slices.ContainsFunc(s.eviction.Evict, func(i int) bool { return s.node.Pods[i].Evictable[r] })
		if lack := s.layout.Total.Get(r) - s.node.Allocatable.Get(r); cause && lack > 0 && lack <= freed.Get(r) {
			short.Set(r, lack)
		}
	}
	return short
}

func (c *cluster) autoscaled(node *model.Node) bool {
	return c.config.NodeAutoscaler == config.AutoscalerPresent || c.config.NodeAutoscaler == config.AutoscalerDetect && node.Autoscaled
}

// constrained reports whether an eco cap or QoS suppression is in force on a node, or was in the last hour.
func (c *cluster) constrained(node *model.Node) bool {
	return node.Capped() || slices.ContainsFunc(c.podsOnNode[node.Name], func(pod *model.Pod) bool {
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
