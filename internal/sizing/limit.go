package sizing

import (
	"slices"

	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
)

const leastLimit = 128 * model.MiB

// limitFor is the memory limit for a container that has needed so much.
func limitFor(needed model.Bytes) model.Bytes {
	return model.Bytes(max(guard.LimitFactor*needed, leastLimit).Amount().RoundUp(model.Memory.Step()))
}

// PlainLimit is the memory limit of a Burstable container that has one, and has never been killed.
func PlainLimit(e *model.Evidence, present model.Bytes) model.Bytes {
	return covered(e, limitFor(model.Bytes(e.Usage[model.Memory].Week)), max(present, leastLimit))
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

// setMemoryLimit sizes the limit from the week's maximum, and then answers any OOM kill.
func setMemoryLimit(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	present, limit := c.From.Limits.Memory, limitFor(model.Bytes(e.Usage[model.Memory].Week))
	killedAt, leak := p.OOMMemory(c)
	switch {
	case leak:
		// A leak fills any limit, so usage would double it as surely as the kills.
		limit = min(limit, limitFor(killedAt))
	case p.Guaranteed && killedAt == 0 && e.Usage[model.Memory].Week <= c.Declared.Limits.Memory.Amount():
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
	Heal(p, c)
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
	if slices.ContainsFunc(c.Known.Kills, func(k model.Kill) bool { return k.Limit > 0 && guard.LimitFactor*k.Limit <= killedAt }) {
		// One doubling was not enough, so history is no guide. The owner's limit comes back at once.
		limit = max(limit, c.Declared.Limits.Memory)
	}
	if limit = withinNode(p, c, limit); limit > c.To.Limits.Memory {
		p.ChangeLimit(c, model.Memory, limit.Amount(), guard.Clamp(model.CodeOOM, "the container was OOM-killed at %s", killedAt))
	}
}

// withinNode bounds a raise. Under a limit above the node's room, the container would take the node down with it.
func withinNode(p *guard.Proposal, c *guard.Change, limit model.Bytes) model.Bytes {
	most := max(p.Room.Memory, c.From.Limits.Memory)
	if p.Room.Memory == 0 || limit <= most {
		return limit
	}
	c.Note(guard.Clamp(model.CodeNodeSize, "the memory limit stops at what the node has room for"))
	return most
}
