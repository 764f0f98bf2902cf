package canary

import (
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// largePercent is the share of a request or a limit from which taking it off is a large shrink.
const largePercent = 25

// large reports whether a change takes off a large share, or adds a limit.
func large(c guard.Change) bool {
	for _, r := range model.AllResources {
		far := func(from, to model.Amount) bool { return to < from-from*largePercent/100 }
		from, to := c.From.Limits.Get(r), c.To.Limits.Get(r)
		if far(c.From.Requests.Get(r), c.To.Requests.Get(r)) || far(from, to) || from == 0 && to > 0 {
			return true
		}
	}
	return false
}

// boundStep limits how much one write takes off.
func boundStep(p *guard.Proposal, percent int) {
	for i := range p.Containers {
		c := &p.Containers[i]
		for _, r := range model.AllResources {
			step := func(from, to model.Amount) model.Amount {
				least := from - from*model.Amount(percent)/100
				if r == model.CPU && p.Guaranteed && from%model.Core.Amount() == 0 && to%model.Core.Amount() == 0 {
					// Whole cores stay whole on the way down too.
					least = min(least.RoundUp(model.Core.Amount()), from-model.Core.Amount())
				}
				return max(to, min(least.RoundUp(r.Step()), from))
			}
			request, limit := step(c.From.Requests.Get(r), c.To.Requests.Get(r)), step(c.From.Limits.Get(r), c.To.Limits.Get(r))
			if c.From.Limits.Get(r) == 0 && limit > 0 && limit < request {
				// The limit is added once the request has come down below it.
				limit = 0
			}
			p.SetLimit(c, r, limit)
			p.SetRequest(c, r, request)
		}
	}
}
