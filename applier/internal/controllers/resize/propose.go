package resize

import (
	"slices"

	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// propose checks a pod's plan against the live pod, and runs the guard rails again. It reports whether there is anything to do or to say.
func (p *pass) propose(pod *pod) bool {
	proposal := guard.Propose(pod.subject, guard.InPlace)
	pod.proposal = proposal
	unplanned := func(c guard.Change) bool {
		return pod.planned(c.Name) == nil || !onTheWay(c.Container, pod.planned(c.Name))
	}
	pod.followsPlan = pod.plan != nil && p.Plans.Fresh(p.snapshot) && !slices.ContainsFunc(proposal.Containers, unplanned)
	switch {
	case pod.followsPlan:
	case onlyForHPA(proposal):
		return true
	case pod.plan == nil:
		onlyRestoreLimits(proposal, model.Note{})
		return proposal.Changed()
	case !p.Plans.Fresh(p.snapshot):
		onlyRestoreLimits(proposal, guard.Skip(model.CodeStalePlan, "the latest plan is too old to act on"))
		return true
	default:
		onlyRestoreLimits(proposal, guard.Skip(model.CodePodChanged, "the pod has changed since the plan was made"))
		return true
	}
	// The run may have counted on evictions that this applier won't make.
	static := p.snapshot.Strategy == config.StrategyCalibrated && p.snapshot.Evict && !proposal.Movable()
	for i := range proposal.Containers {
		c := &proposal.Containers[i]
		planned := pod.planned(c.Name)
		c.InUse = model.Bytes(max(planned.Usage[model.Memory].LastHour, 0))
		for _, note := range planned.Notes {
			c.Note(note)
		}
		for _, r := range model.AllResources {
			if proposal.RestoreLimit(c, r); planned.Excluded[r] && !c.Changes(r) && !c.OwedToHPA(r) {
				c.Excluded[r] = true
			}
			proposal.SetLimit(c, r, planned.Target.Limits.Get(r))
			proposal.SetRequest(c, r, planned.Target.Requests.Get(r))
			if least := min(planned.Usage[r].Highest.RoundUp(r.Step()), c.From.Requests.Get(r)); static && c.To.Requests.Get(r) < least {
				proposal.SetRequest(c, r, least)
			}
		}
	}
	proposal.Guard()
	p.revisit(proposal.Pod.ReadySince.Add(p.Config.Sizing.StartupGrace))
	return true
}

// onlyRestoreLimits is for a pod without a usable plan. A limit that Tare had tightened needs none to come back. why may be zero.
func onlyRestoreLimits(p *guard.Proposal, why model.Note) {
	for c, r := range p.All {
		if p.RestoreLimit(c, r); !c.Changes(r) && !c.Excluded[r] {
			if c.Excluded[r] = true; why != (model.Note{}) {
				c.Note(why)
			}
		}
	}
	podsize.OnlyRaiseLimits(p.Guard())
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

// dampen takes the changes that are only noise out of a node's proposals. No shrink is noise while a raise waits for its
// room: the plan counts on that shrink, and so moves no pod.
func dampen(pods []*pod) {
	var current, target []model.Size
	for _, p := range pods {
		current, target = append(current, p.proposal.Before()...), append(target, p.proposal.Sizes()...)
	}
	next := guard.DeadBand(current, target)
	for _, r := range model.AllResources {
		if slices.ContainsFunc(pods, func(p *pod) bool { return p.waitsFor(r) }) {
			for i := range next {
				next[i].Requests.Set(r, min(next[i].Requests.Get(r), target[i].Requests.Get(r)))
			}
		}
	}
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

// waitsFor reports whether the kubelet defers a raise of that resource.
func (p *pod) waitsFor(r model.Resource) bool {
	return podsize.Deferred(p.object) != nil && slices.ContainsFunc(p.proposal.Containers, func(c guard.Change) bool {
		return c.From.Requests.Get(r) > podsize.Actual(p.object, c.Container).Requests.Get(r)
	})
}

// givesLimitBack reports whether a limit that Tare lowered is to be the declared one again. However little that is, it is no noise.
func givesLimitBack(c *guard.Change, r model.Resource) bool {
	from, to, declared := c.From.Limits.Get(r), c.To.Limits.Get(r), c.Declared.Limits.Get(r)
	return from < declared && declared <= to
}
