package sizing

import (
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// raiseOnly is the rule for a short history: it can prove a size too small, but not too large.
func raiseOnly(p *guard.Proposal, c *guard.Change, e model.Evidence, request model.PerResource[model.Amount]) {
	c.Note(e.Insufficient)
	for _, r := range model.AllResources {
		p.SetRequest(c, r, max(request[r], c.From.Requests.Get(r)))
	}
	setMemoryLimit(p, c, e)
}

// leave keeps resources as they are, but for what needs no evidence: a limit that Tare had tightened comes
// back, and an OOM kill is answered. A container that keeps being killed may never gather any other evidence.
func leave(p *guard.Proposal, c *guard.Change, why model.Note, resources ...model.Resource) {
	for _, r := range resources {
		if c.Excluded[r] {
			if c.RequestHeld[r] {
				Heal(p, c)
			}
			continue
		}
		c.Reset(r)
		c.Note(why)
		if p.RestoreLimit(c, r); r == model.Memory {
			Heal(p, c)
		}
		if !c.Changes(r) {
			c.Exclude(why, r)
		}
	}
}

// leaveWithoutInputs keeps a resource that an input which can't be read might have protected.
func leaveWithoutInputs(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	for _, r := range model.AllResources {
		if missing := e.MissingInput[r]; missing != (model.Note{}) {
			leave(p, c, missing, r)
		}
	}
}
