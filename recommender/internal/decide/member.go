package decide

import (
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/recommender/internal/headroom"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// member is a pod as it takes part in its node's plan.
type member struct {
	guard.Subject
	mode     model.Mode
	evidence []model.Evidence
	pressure []int32
	// keepsPeakMemory is for pods that must not be the kubelet's first victims: those above their request.
	keepsPeakMemory bool
	// admission is set on an autoscaled node, where no pod shrinks below it.
	admission []model.Size
	// low and high are the pod at its base and at its peak, after the guard rails.
	low, high *guard.Proposal
	// demand is the pod as it would enter the pool.
	demand headroom.Pod
}

func (c *cluster) member(pod *model.Pod, node *model.Node) *member {
	m := &member{Subject: c.subject(pod)}
	m.mode, m.Room, m.KeepsLimits = m.Mode(), c.rooms.of(pod), node.KeepsLimits
	for _, container := range pod.Containers {
		e := c.history.Running(pod, container.Name)
		if m.FollowsSiblings() {
			e = history.AsBusyAs(e, c.history.Workload(history.Key{Workload: pod.Workload(), Container: container.Name}))
		}
		m.evidence = append(m.evidence, c.complete(e, pod, &container))
		m.pressure = append(m.pressure, c.history.Pressure(pod, container.Name))
	}
	replicas := c.replicas[pod.Workload()]
	ranking := m.Ranking(replicas)
	m.keepsPeakMemory = ranking == model.RankNoEviction || replicas <= 1
	if c.autoscaled(node) {
		m.admission = sizing.Admission(m.Subject, c.workloadEvidence(pod)).Sizes()
	}
	m.demand = m.measure(ranking)
	return m
}

// propose sizes the pod for the given requests, short of the guard rails' clamps.
func (m *member) propose(request sizing.Request) *guard.Proposal {
	p := sizing.Propose(m.Subject, guard.InPlace, m.evidence, request)
	for i, e := range m.evidence {
		c := &p.Containers[i]
		if e.Lack != (model.Note{}) {
			continue
		}
		if m.keepsPeakMemory && !p.Guaranteed && !c.Held[model.Memory] && !sizing.CoversHistory(p, model.Memory) {
			p.SetRequest(c, model.Memory, max(c.To.Requests.Memory.Amount(), sizing.Finish(model.Memory, m.peak(i, model.Memory))))
			c.Note(model.Note{Code: model.CodePeakMemory, Text: "memory stays at its peak, as the pod is a single replica or is never evicted"})
		}
		if m.admission == nil {
			continue
		}
		for _, r := range model.AllResources {
			p.Floor(c, r, min(c.From.Requests.Get(r), m.admission[i].Requests.Get(r)),
				model.Note{Code: model.CodeAutoscaled, Text: "on an autoscaled node, no pod shrinks below its admission size"})
		}
	}
	return p
}

func (m *member) peak(i int, r model.Resource) model.Amount { return sizing.Peak(&m.evidence[i], r) }
func (m *member) base(i int, r model.Resource) model.Amount { return base(&m.evidence[i], r) }

// measure runs the guard rails on the base and on the peak. What is left between
// the two results is all that can really change, and only that enters the pool.
func (m *member) measure(ranking model.Ranking) headroom.Pod {
	pod := headroom.Pod{Pod: m.Pod, Ranking: ranking, Demands: make([]model.PerResource[headroom.Demand], len(m.evidence))}
	m.low, m.high = m.propose(m.base).Guard(), m.propose(m.peak).Guard()
	most := m.reach()
	for i := range m.evidence {
		e, c := &m.evidence[i], &m.high.Containers[i]
		for _, r := range model.AllResources {
			pod.Demands[i][r] = headroom.Pinned(c.To.Requests.Get(r))
			if c.Held[r] || e.Lack != (model.Note{}) {
				continue
			}
			pod.Evictable[r], pod.Spike[r] = true, max(pod.Spike[r], m.peak(i, r)-m.base(i, r))
			switch {
			case m.high.Guaranteed, r == model.Memory && m.keepsPeakMemory:
			case sizing.CoversHistory(m.high, r):
				pod.Demands[i][r] = fixed(e, r, c.To.Requests.Get(r))
			default:
				b := bounds{m.low.Containers[i].To.Requests.Get(r), c.To.Requests.Get(r), most[i].Requests.Get(r)}
				pod.Demands[i][r] = pooled(e, r, c.From.Requests.Get(r), b)
			}
		}
	}
	return pod
}

// reach is the most that a calibrated pool may grant each container.
func (m *member) reach() []model.Size {
	high := m.high.Sizes()
	if m.Config.Strategy != config.StrategyCalibrated || !m.Movable() {
		return high
	}
	most := m.propose(func(i int, r model.Resource) model.Amount { return headroom.Reach * m.peak(i, r) }).Guard().Sizes()
	for i := range most {
		// A rule about the whole pod can make one container's gain another's loss. Then the peak is the most.
		if !high[i].Requests.Within(most[i].Requests) {
			return high
		}
	}
	return most
}

// unchanged is the pod as it counts when Tare won't change it.
func (m *member) unchanged() headroom.Pod {
	pod := headroom.Pod{Pod: m.Pod, Demands: make([]model.PerResource[headroom.Demand], len(m.evidence))}
	for i, c := range m.Pod.Containers {
		for _, r := range model.AllResources {
			pod.Demands[i][r] = headroom.Pinned(c.Current.Requests.Get(r))
		}
	}
	return pod
}

// target is the pod's final size, from its part of the node's layout. On a node
// that doesn't fit, rationed holds the requests that there is room for.
func (m *member) target(wanted, rationed []model.Size) *guard.Proposal {
	p := m.propose(func(i int, r model.Resource) model.Amount { return wanted[i].Requests.Get(r) })
	for i := range p.Containers {
		for _, r := range model.AllResources {
			// A request that a rule has bound to an odd size is not to be rounded up again.
			p.SetRequest(&p.Containers[i], r, wanted[i].Requests.Get(r))
		}
	}
	why := model.Note{Code: model.CodeNodeFull, Text: "the node doesn't fit, so nothing on it shrinks and raises share the free room", Skip: true}
	for i, size := range rationed {
		for _, r := range model.AllResources {
			p.Floor(&p.Containers[i], r, size.Requests.Get(r), why)
			p.Cap(&p.Containers[i], r, size.Requests.Get(r), why)
		}
	}
	p.Guard()
	// A request that the pool left at one of its bounds was put there by the rules that made that bound.
	for _, bound := range []*guard.Proposal{m.low, m.high} {
		for i := range p.Containers {
			c, at := &p.Containers[i], &bound.Containers[i]
			if c.To.Requests.CPU == at.To.Requests.CPU || c.To.Requests.Memory == at.To.Requests.Memory {
				for _, note := range at.Notes {
					c.Note(note)
				}
			}
		}
	}
	return p
}
