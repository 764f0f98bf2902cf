package resize

import (
	"cmp"
	"slices"

	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
)

// propose checks a plan against the live pod, and runs the guard rails again.
func propose(subject guard.Subject, plan *model.PodPlan, fresh bool) *guard.Proposal {
	p := guard.Propose(subject, guard.InPlace)
	if !fresh {
		p.HoldAll(guard.Skip(model.CodeStalePlan, "the latest plan is too old to act on"))
	}
	for i := range p.Containers {
		c := &p.Containers[i]
		at := slices.IndexFunc(plan.Containers, func(planned model.ContainerPlan) bool { return planned.Name == c.Name })
		if at < 0 || !onTheWay(c.From, &plan.Containers[at]) {
			p.HoldAll(guard.Skip(model.CodePodChanged, "the pod has changed since the plan was made"))
			break
		}
		planned := &plan.Containers[at]
		for _, r := range model.AllResources {
			if planned.Held[r] {
				c.Hold(guard.Skip(planned.Status, "%s", planned.Reason), r)
			}
			p.SetLimit(c, r, planned.Target.Limits.Get(r))
			p.SetRequest(c, r, planned.Target.Requests.Get(r))
		}
	}
	return p.Guard()
}

// onTheWay reports whether every value lies between the one that the plan saw and its target.
func onTheWay(live model.Size, plan *model.ContainerPlan) bool {
	between := func(v, a, b model.Amount) bool { return min(a, b) <= v && v <= max(a, b) }
	for _, r := range model.AllResources {
		if !between(live.Requests.Get(r), plan.Current.Requests.Get(r), plan.Target.Requests.Get(r)) ||
			!between(live.Limits.Get(r), plan.Current.Limits.Get(r), plan.Target.Limits.Get(r)) {
			return false
		}
	}
	return true
}

// dampen takes the changes that are only noise out of a node's proposals.
func dampen(pods []pod) {
	for _, r := range model.AllResources {
		var current, target []model.Amount
		for _, p := range pods {
			for _, c := range p.Containers {
				current, target = append(current, c.From.Requests.Get(r)), append(target, c.To.Requests.Get(r))
			}
		}
		next := guard.DeadBand(r, current, target)
		for _, p := range pods {
			for i := range p.Containers {
				c := &p.Containers[i]
				p.SetRequest(c, r, next[0])
				if from := c.From.Limits.Get(r); !p.Guaranteed && guard.Noise(r, from, c.To.Limits.Get(r)) && (from == 0 || from >= next[0]) {
					p.SetLimit(c, r, from)
				}
				next = next[1:]
			}
		}
	}
	for _, p := range pods {
		p.Guard()
	}
}

// inOrder puts the pods that give room back before those that take it.
func inOrder(pods []pod) []pod {
	rank := func(p pod) int {
		from, to := p.Pod.Footprint(p.Pod.Sizes()), p.Pod.Footprint(p.Sizes())
		return cmp.Compare(to.CPU, from.CPU) + cmp.Compare(to.Memory, from.Memory)
	}
	slices.SortFunc(pods, func(a, b pod) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Pod.Namespace, b.Pod.Namespace), cmp.Compare(a.Pod.Name, b.Pod.Name))
	})
	return pods
}
