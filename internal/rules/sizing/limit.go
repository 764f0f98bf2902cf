package sizing

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

const leastLimit = 128 * model.MiB

// limitFor is the memory limit for a container that has needed so much.
func limitFor(needed model.Bytes) model.Bytes {
	return model.Bytes(max(guard.LimitFactor*needed, leastLimit).Amount().RoundUp(model.Memory.Step()))
}

// covered lets a limit only rise, and none be added, until the history covers it.
func covered(e *model.Evidence, limit, present model.Bytes) model.Bytes {
	switch {
	case e.CoversLimit:
		return limit
	case present == 0:
		return 0
	}
	return max(limit, present)
}

// removeCPULimit lets a pod burst. One that was declared Guaranteed, and may be Burstable, gets smaller requests under the same limits.
func removeCPULimit(p *guard.Proposal, c *guard.Change) {
	if p.TightensLimits() || p.Pod.ClassWith(p.Before()) != model.Guaranteed {
		p.SetLimit(c, model.CPU, 0)
	}
}

// setMemoryLimit sizes the limit, and then answers any OOM kill.
func setMemoryLimit(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	if p.TightensLimits() {
		tightenMemoryLimit(p, c, e)
	} else {
		raiseNearLimit(p, c, e)
	}
	Heal(p, c)
}

// nearPercent is the share of its limit from which a container's memory counts as near it.
const nearPercent = 90

// raiseNearLimit makes way for memory that can't be reclaimed. Page cache grows into any limit, so it is no reason.
func raiseNearLimit(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	declared, need := c.Declared.Limits.Memory, model.Bytes(e.Unreclaimable)
	if workingSet := model.Bytes(e.Usage[model.Memory].Highest); need == 0 && e.LimitRaised && workingSet > declared {
		// It was used under a limit that was raised after a kill, which may be forgotten by now.
		need = workingSet
	}
	if declared == 0 || need < declared*nearPercent/100 {
		return
	}
	// A leak would push the limit up for ever, so beyond one doubling it takes a kill.
	limit := min(guard.WithMargin(need), max(guard.LimitFactor*declared, model.Bytes(RoundRequest(model.Memory, need.Amount()))))
	if limit = withinNode(p, c, limit); limit > c.To.Limits.Memory {
		p.ChangeLimit(c, model.Memory, limit.Amount(), guard.Clamp(model.CodeNearLimit, "the memory limit rises, as memory that can't be reclaimed has come near it"))
	}
}

// tightenMemoryLimit sizes the limit from the history's maximum.
func tightenMemoryLimit(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	most := e.Usage[model.Memory].Highest
	present, limit := c.From.Limits.Memory, limitFor(model.Bytes(most))
	if mostlyCache := e.Unreclaimable > 0 && guard.LimitFactor*e.Unreclaimable < most; mostlyCache && present > 0 {
		limit = min(limit, max(present, limitFor(model.Bytes(e.Unreclaimable))))
	}
	killedAt, leak := p.OOMMemory(c)
	switch {
	case leak:
		// A leak fills any limit, so usage would double it as surely as the kills.
		limit = min(limit, limitFor(killedAt))
	case p.Guaranteed && killedAt == 0 && most <= c.Declared.Limits.Memory.Amount():
		// Usage above the declared limit follows from a kill too, though that may be forgotten.
		limit = min(limit, c.Declared.Limits.Memory)
	}
	if killedAt > 0 {
		limit = withinNode(p, c, limit)
	}
	if !p.Guaranteed {
		// A floor can keep a request above all that was used.
		limit = max(limit, min(c.To.Requests.Memory, c.From.Requests.Memory))
	}
	p.SetLimit(c, model.Memory, covered(&e, limit, present).Amount())
	if e.Sufficient() && !e.CoversLimit && !c.Excluded[model.Memory] && c.To.Limits.Memory == present {
		c.Note(guard.Clamp(model.CodeLimitHistory, "the history is too short to add or lower a memory limit"))
	}
}

// Heal raises the proposed memory limit to twice the highest at which the container was killed.
func Heal(p *guard.Proposal, c *guard.Change) {
	killedAt, leak := p.OOMMemory(c)
	if killedAt == 0 || c.To.Limits.Memory == 0 {
		return
	}
	if leak {
		c.Note(guard.Skip(model.CodeProbableLeak, "probably a memory leak: the container was killed again after each raise, so its limit stops at %s", limitFor(killedAt)))
	}
	limit := limitFor(killedAt)
	if slices.ContainsFunc(c.AllIncidents.Kills, func(k model.Kill) bool { return k.Limit > 0 && guard.LimitFactor*k.Limit <= killedAt }) {
		// One doubling was not enough, so history is no guide. The owner's limit comes back at once.
		limit = max(limit, c.Declared.Limits.Memory)
	}
	if limit = withinNode(p, c, limit); limit > c.To.Limits.Memory {
		p.ChangeLimit(c, model.Memory, limit.Amount(), guard.Clamp(model.CodeOOM, "the container was OOM-killed at %s", killedAt))
	}
}

// withinNode bounds a raise. Under a limit above the node's room, the container would take the node down with it.
func withinNode(p *guard.Proposal, c *guard.Change, limit model.Bytes) model.Bytes {
	most := max(p.MaxRequests.Memory, c.From.Limits.Memory)
	if p.MaxRequests.Memory == 0 || limit <= most {
		return limit
	}
	c.Note(guard.Clamp(model.CodeNodeSize, "the memory limit stops at what the node has room for"))
	return most
}
