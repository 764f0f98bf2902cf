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
		return cmp.Or(cmp.Compare(a.proposal.Direction(), b.proposal.Direction()),
			cmp.Compare(a.object.Namespace, b.object.Namespace), cmp.Compare(a.object.Name, b.object.Name))
	})
	for _, pod := range pods {
		w := podsize.Write{Type: actionType, Why: model.Note{Code: model.CodeOK}, Pod: pod.object, Proposal: pod.proposal}
		paced := p.pace(pod, &w)
		if pod.proposal.Direction() == guard.Both && !p.requested.Add(pod.proposal.Growth()).Within(pod.proposal.Room) {
			// The kubelet defers a resize whole, so two such pods would each wait for the other's room.
			// The write brings the node here again, and the raise follows then.
			dropRaises(pod.proposal)
		}
		p.actions = append(p.actions, journal.Notes(pod.proposal, actionType)...)
		if written := pod.proposal.Changed() && p.write(ctx, w); written {
			p.requested = p.requested.Add(pod.proposal.Growth())
		} else if paced != nil {
			paced()
		}
	}
}

func dropRaises(p *guard.Proposal) {
	g := p.Growth()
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
