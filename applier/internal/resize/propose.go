package resize

import (
	"slices"

	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
)

// propose checks a pod's plan against the live pod, and runs the guard rails again.
func (p *pass) propose(pod *pod) {
	proposal := guard.Propose(pod.subject, guard.InPlace)
	pod.proposal = proposal
	if !p.Plans.Fresh(p.snapshot) {
		proposal.HoldAll(guard.Skip(model.CodeStalePlan, "the latest plan is too old to act on"))
		return
	}
	for i := range proposal.Containers {
		c := &proposal.Containers[i]
		if planned := pod.planned(c.Name); planned == nil || !onTheWay(c.Container, planned) {
			proposal.HoldAll(guard.Skip(model.CodePodChanged, "the pod has changed since the plan was made"))
			return
		}
	}
	for i := range proposal.Containers {
		c := &proposal.Containers[i]
		planned := pod.planned(c.Name)
		c.InUse = model.Bytes(max(planned.Usage[model.Memory].LastHour, 0))
		for _, note := range planned.Notes {
			c.Note(note)
		}
		for _, r := range model.AllResources {
			c.Held[r] = c.Held[r] || planned.Held[r]
			proposal.SetLimit(c, r, planned.Target.Limits.Get(r))
			proposal.SetRequest(c, r, planned.Target.Requests.Get(r))
		}
	}
	proposal.Guard()
	p.revisit(proposal.Pod.ReadySince.Add(p.Config.Sizing.StartupGrace))
}

// planned finds the plan for one of the pod's containers; nil if there is none.
func (p *pod) planned(container string) *model.ContainerPlan {
	if p.plan != nil {
		if i := slices.IndexFunc(p.plan.Containers, func(c model.ContainerPlan) bool { return c.Name == container }); i >= 0 {
			return &p.plan.Containers[i]
		}
	}
	return nil
}

// onTheWay reports whether a container is the one planned for, with every value
// between the one that the plan saw and its target.
func onTheWay(live *model.Container, plan *model.ContainerPlan) bool {
	between := func(v, a, b model.Amount) bool { return min(a, b) <= v && v <= max(a, b) }
	for _, r := range model.AllResources {
		if !between(live.Current.Requests.Get(r), plan.Current.Requests.Get(r), plan.Target.Requests.Get(r)) ||
			!between(live.Current.Limits.Get(r), plan.Current.Limits.Get(r), plan.Target.Limits.Get(r)) {
			return false
		}
	}
	return plan.Image == "" || plan.Image == live.Image
}

// dampen takes the changes that are only noise out of a node's proposals.
func dampen(pods []*pod) {
	var current, target []model.Size
	for _, p := range pods {
		current, target = append(current, p.proposal.Before()...), append(target, p.proposal.Sizes()...)
	}
	next := guard.DeadBand(current, target)
	for _, p := range pods {
		for i := range p.proposal.Containers {
			c := &p.proposal.Containers[i]
			for _, r := range model.AllResources {
				limit := next[i].Limits.Get(r)
				if givesLimitBack(c, r) {
					limit = c.To.Limits.Get(r)
				}
				// In a Guaranteed pod, whichever is set last takes the other with it.
				p.proposal.SetLimit(c, r, limit)
				p.proposal.SetRequest(c, r, next[i].Requests.Get(r))
				if limit > c.From.Limits.Get(r) {
					p.proposal.SetLimit(c, r, limit)
				}
			}
		}
		next = next[len(p.proposal.Containers):]
		p.proposal.Guard()
	}
}

// givesLimitBack reports whether a limit that Tare lowered is to be the declared one again. However little that is, it is no noise.
func givesLimitBack(c *guard.Change, r model.Resource) bool {
	from, to, declared := c.From.Limits.Get(r), c.To.Limits.Get(r), c.Declared.Limits.Get(r)
	return from < declared && declared <= to
}
