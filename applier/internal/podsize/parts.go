package podsize

import (
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// Values picks some of the four values of a size.
type Values struct{ Requests, Limits model.PerResource[bool] }

// AllRequests picks both requests.
var AllRequests = Values{Requests: model.PerResource[bool]{true, true}}

// DropRaises takes the raises of some values out of a proposal, and keeps as much of the rest as Kubernetes allows.
func DropRaises(p *guard.Proposal, which Values, why model.Note) {
	raisesRequest := func(c *guard.Change, r model.Resource) bool {
		return which.Requests[r] && c.To.Requests.Get(r) > c.From.Requests.Get(r)
	}
	raisesLimit := func(c *guard.Change, r model.Resource) bool {
		return which.Limits[r] && c.To.Limits.Get(r) > c.From.Limits.Get(r)
	}
	offends := func(c *guard.Change, r model.Resource) bool { return raisesRequest(c, r) || raisesLimit(c, r) }
	mend(p, why, offends, func(c *guard.Change, r model.Resource) {
		if raisesLimit(c, r) {
			p.SetLimit(c, r, c.From.Limits.Get(r))
		}
		if raisesRequest(c, r) {
			p.SetRequest(c, r, c.From.Requests.Get(r))
		}
	})
}

// OnlyRaiseLimits takes all else out of a proposal. In a Guaranteed pod, a request rises with its limit.
func OnlyRaiseLimits(p *guard.Proposal) {
	for c, r := range p.All {
		from, to := c.From.Limits.Get(r), c.To.Limits.Get(r)
		p.SetRequest(c, r, c.From.Requests.Get(r))
		if p.SetLimit(c, r, from); from > 0 && to > from {
			p.SetLimit(c, r, to)
		}
	}
	makeAdmissible(p)
}

// mend changes each resource that offends. Where Kubernetes' rules undo that, as a LimitRange's ratio may, it holds the resource.
func mend(p *guard.Proposal, why model.Note, offends func(*guard.Change, model.Resource) bool, change func(*guard.Change, model.Resource)) {
	hold := func(c *guard.Change, r model.Resource) { c.Exclude(why, r) }
	for _, remedy := range []func(*guard.Change, model.Resource){change, hold} {
		found := false
		for c, r := range p.All {
			if offends(c, r) {
				found = true
				c.Note(why)
				remedy(c, r)
			}
		}
		if !found {
			return
		}
		makeAdmissible(p)
	}
}

// makeAdmissible runs only Kubernetes' own rules. Tare's floors would put back what was just taken out.
func makeAdmissible(p *guard.Proposal) {
	previous := p.Moment
	p.Moment = guard.Undo
	p.Guard()
	p.Moment = previous
}
