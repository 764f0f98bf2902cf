package resize

import (
	"cmp"
	"context"
	"slices"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
)

// apply writes the decreases first, so that the increases find their room.
func (p *pass) apply(ctx context.Context, pods []*pod) {
	slices.SortFunc(pods, func(a, b *pod) int {
		return cmp.Or(cmp.Compare(direction(a.proposal), direction(b.proposal)),
			cmp.Compare(a.object.Namespace, b.object.Namespace), cmp.Compare(a.object.Name, b.object.Name))
	})
	for _, pod := range pods {
		w := podsize.Write{Type: actionType, Why: model.Note{Code: model.CodeOK}, Pod: pod.object, Proposal: pod.proposal}
		paced := p.pace(ctx, pod, &w)
		if direction(pod.proposal) == both && !p.fits(pod.proposal) {
			// The kubelet defers a resize whole, so two such pods would each wait for the other's room.
			// The write brings the node here again, and the raise follows then.
			dropRaises(pod.proposal)
		}
		p.actions = append(p.actions, journal.Notes(pod.proposal, actionType)...)
		if written := pod.proposal.Changed() && p.write(ctx, w); written {
			p.requested = p.requested.Add(growth(pod.proposal))
		} else if paced != nil {
			paced()
		}
	}
}

// The directions of a pod's requests, in the order of writing.
const (
	down = iota
	both
	up
)

func growth(p *guard.Proposal) model.Resources {
	from, to := p.Pod.Footprint(p.Before()), p.Pod.Footprint(p.Sizes())
	return model.Resources{CPU: to.CPU - from.CPU, Memory: to.Memory - from.Memory}
}

func direction(p *guard.Proposal) int {
	switch g := growth(p); {
	case g.CPU <= 0 && g.Memory <= 0:
		return down
	case g.CPU < 0 || g.Memory < 0:
		return both
	}
	return up
}

// fits reports whether the node has room for a proposal now. A live subject's room is its node's allocatable.
func (p *pass) fits(proposal *guard.Proposal) bool {
	total := p.requested.Add(growth(proposal))
	return total.CPU <= proposal.Room.CPU && total.Memory <= proposal.Room.Memory
}

func dropRaises(p *guard.Proposal) {
	g := growth(p)
	for i := range p.Containers {
		for _, r := range model.AllResources {
			if c := &p.Containers[i]; g.Get(r) > 0 {
				p.SetLimit(c, r, c.From.Limits.Get(r))
				p.SetRequest(c, r, c.From.Requests.Get(r))
			}
		}
	}
	p.Guard()
}
