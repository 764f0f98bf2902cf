package sizing

import (
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// A DaemonSet's evidence is of its busiest node, and each of its pods must fit the one node that it is for.

// forUnknownNode raises no DaemonSet's pod at admission.
func forUnknownNode(p *guard.Proposal) *guard.Proposal {
	if p.Pod.Controller() == model.KindDaemonSet {
		why := guard.Clamp(model.CodeNodeSize, "a DaemonSet's pod is raised only in place, once its node is known")
		for _, r := range model.AllResources {
			dropRaises(p, r, why)
		}
	}
	return p
}

// forSmallestNode gives up a raise that would take over half of a DaemonSet's smallest node from the pods that it serves.
func forSmallestNode(p *guard.Proposal) *guard.Proposal {
	if p.Pod.Controller() != model.KindDaemonSet {
		return p
	}
	for _, r := range model.AllResources {
		if need, room := p.Pod.Footprint(p.Sizes()).Get(r), p.MaxRequests.Get(r); room > 0 && need > room/2 {
			dropRaises(p, r, guard.Skip(model.CodeNodeSize,
				"no one size fits: the busiest node needs %s of %s, and the smallest has %s for all its pods; raise each pod in place, or split the DaemonSet",
				r.Format(need), r, r.Format(room)))
		}
	}
	return p
}

func dropRaises(p *guard.Proposal, r model.Resource, why model.Note) {
	for i := range p.Containers {
		c := &p.Containers[i]
		p.Cap(c, r, max(c.From.Requests.Get(r), leastRequest[r]), why)
	}
}
