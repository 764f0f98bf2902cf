package guard

import "github.com/tare-k8s/tare/internal/model"

// clamps are the rules that adjust what is proposed. Later ones have the last word.
var clamps = []func(*Proposal){keepSetValues, requestWithinLimit, keepBurstable}

// Guard brings the proposed sizes within every rule. A second call changes nothing.
func (p *Proposal) Guard() *Proposal {
	for _, rule := range clamps {
		rule(p)
	}
	return p
}

// keepSetValues follows the API server, which removes no limit or request in place.
func keepSetValues(p *Proposal) {
	if p.Stage != InPlace {
		return
	}
	p.each(func(c *Change, r model.Resource) {
		if c.To.Limits.Get(r) == 0 {
			c.To.Limits.Set(r, c.From.Limits.Get(r))
		}
		if c.To.Requests.Get(r) == 0 {
			c.To.Requests.Set(r, c.From.Requests.Get(r))
		}
	})
}

func requestWithinLimit(p *Proposal) {
	p.each(func(c *Change, r model.Resource) {
		if limit := c.To.Limits.Get(r); limit > 0 && c.To.Requests.Get(r) > limit {
			p.Cap(c, r, limit, Clamp(model.CodeAtLimit, "the %s request stops at the limit of %s", r, r.Format(limit)))
		}
	})
}

// keepBurstable stops requests that all reach their limits from making the pod Guaranteed.
func keepBurstable(p *Proposal) {
	if p.Guaranteed {
		return
	}
	why := Clamp(model.CodeQoSClass, "a request stays just below its limit, so that the pod stays Burstable")
	p.each(func(c *Change, r model.Resource) {
		if c.To != c.From && c.To.Requests.Get(r) > r.Step() && p.Pod.ClassWith(p.Sizes()) == model.Guaranteed {
			p.Cap(c, r, c.To.Requests.Get(r)-r.Step(), why)
		}
	})
}
