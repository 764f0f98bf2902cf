package guard

import "github.com/tare-k8s/tare/internal/model"

// mayTighten reports whether a limit may be added, or go below the declared one.
func (p *Proposal) mayTighten(c *Change, r model.Resource) bool {
	unknown := r == model.Memory && c.MemoryCeiling == model.UnknownCeiling
	return p.TightensLimits() && !c.ReadsLimit[r] && !c.bounds.KeepLimits[r] && !unknown
}

// tighter reports whether one limit allows less than another. 0 is none.
func tighter(limit, than model.Amount) bool { return limit > 0 && (than == 0 || limit < than) }

// wronglyTight reports whether the container runs under a limit that an earlier release, or an opt-in that has ended, gave it.
func (p *Proposal) wronglyTight(c *Change, r model.Resource) bool {
	limit, declared := c.From.Limits.Get(r), c.Declared.Limits.Get(r)
	lifted := declared == 0 && (r == model.CPU || limit >= p.MaxRequests.Get(r))
	return tighter(limit, declared) && !lifted && !p.mayTighten(c, r)
}

// keepDeclaredLimits lowers and adds no limit, since that frees nothing and can kill.
func keepDeclaredLimits(p *Proposal) { p.each(p.RestoreLimit) }

// RestoreLimit takes back any tightening of a limit that the user has not asked for, be it proposed or made earlier.
func (p *Proposal) RestoreLimit(c *Change, r model.Resource) {
	from := c.From.Limits.Get(r)
	if tighter(c.To.Limits.Get(r), from) && !p.mayTighten(c, r) {
		p.ChangeLimit(c, r, from, Clamp(model.CodeLimitKept, "the %s limit is neither lowered nor added", r))
	}
	if !p.wronglyTight(c, r) {
		return
	}
	declared := c.Declared.Limits.Get(r)
	if declared == 0 {
		// A limit can't be removed in place, but one as large as the node is none.
		declared = p.MaxRequests.Get(r)
	}
	if max(c.To.Limits.Get(r), from) < declared {
		p.ChangeLimit(c, r, declared, Clamp(model.CodeLimitRestored, "the %s limit that Tare had tightened comes back", r))
	}
}

// keepLimits leaves a limit as it is, or absent, if the user says so or the process sizes
// itself from it. Such a process grows into a higher limit, so only an OOM kill raises it.
func keepLimits(p *Proposal) {
	p.each(func(c *Change, r model.Resource) {
		limit := c.From.Limits.Get(r)
		switch {
		case p.wronglyTight(c, r):
		case c.bounds.KeepLimits[r]:
			p.ChangeLimit(c, r, limit, Clamp(model.CodeLimitKept, "an annotation or a rule keeps the %s limit", r))
		case c.ReadsLimit[r]:
			if killedAt, _ := p.OOMMemory(c); r == model.Memory && limit > 0 {
				limit = max(limit, min(c.To.Limits.Get(r), (LimitFactor*killedAt).Amount()))
			}
			p.ChangeLimit(c, r, limit, Clamp(model.CodeLimitKept, "the process sizes itself from its %s limit, which is kept", r))
		}
	})
}

// aboveCeiling keeps a tightened limit above what the process was told it may use, with a margin for all that this doesn't count.
func aboveCeiling(p *Proposal) {
	for i := range p.Containers {
		c := &p.Containers[i]
		least := WithMargin(c.MemoryCeiling)
		if declared := c.Declared.Limits.Memory; declared > 0 {
			least = min(least, declared)
		}
		if limit := c.To.Limits.Memory; limit > 0 && limit < least && p.mayTighten(c, model.Memory) {
			p.ChangeLimit(c, model.Memory, least.Amount(), Clamp(model.CodeLimitKept, "the memory limit stays above the %s that the process was given", c.MemoryCeiling))
		}
	}
}

// limitMarginPercent is how far above its usage a container's memory limit must stay.
const limitMarginPercent = 25

// WithMargin is the least memory limit that is safe for so much usage.
func WithMargin(usage model.Bytes) model.Bytes {
	return model.Bytes((usage + usage*limitMarginPercent/100).Amount().RoundUp(model.Memory.Step()))
}
