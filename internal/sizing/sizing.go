// Package sizing turns the evidence about a pod's containers into proposed sizes.
// It is pure, and shared so that plans, scans and admission use the same rules.
package sizing

import (
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
)

// Request picks the unrounded request for one resource of the i-th container.
type Request func(i int, r model.Resource) model.Amount

// Admission sizes a pod that is created this hour. evidence is parallel to its containers.
func Admission(s guard.Subject, evidence []model.Evidence) *guard.Proposal {
	return Propose(s, guard.AtAdmission, evidence, func(i int, r model.Resource) model.Amount {
		return Peak(evidence[i], r)
	}).Guard()
}

// Static sizes a pod for any hour of the week.
func Static(s guard.Subject, evidence []model.Evidence) *guard.Proposal {
	return Propose(s, guard.AtAdmission, evidence, func(i int, r model.Resource) model.Amount {
		return evidence[i].Usage[r].Week
	}).Guard()
}

// Propose applies the sizing rules to the given requests. The caller may add
// floors of its own, and must then call Guard.
func Propose(s guard.Subject, stage guard.Stage, evidence []model.Evidence, request Request) *guard.Proposal {
	p := guard.Propose(s, stage)
	for i, e := range evidence {
		c := &p.Containers[i]
		switch {
		case e.Lack == model.Note{}:
			resize(p, c, e, func(r model.Resource) model.Amount { return request(i, r) })
		case e.Lack.Code == model.CodeShortHistory && stage == guard.AtAdmission && !p.Guaranteed:
			raiseOnly(p, c, e, func(r model.Resource) model.Amount { return request(i, r) })
		default:
			leave(p, c, e)
		}
	}
	return p
}

// resize is the rule for a container with evidence enough.
func resize(p *guard.Proposal, c *guard.Change, e model.Evidence, request func(model.Resource) model.Amount) {
	if p.Guaranteed {
		p.SetRequest(c, model.CPU, guaranteedCPU(e, c.Declared.Requests.CPU).Amount())
		p.SetLimit(c, model.Memory, guaranteedMemory(e, c.From.Limits.Memory, c.Declared.Limits.Memory).Amount())
		c.Note(guard.Clamp(model.CodeGuaranteed, "the pod stays Guaranteed, so it is sized for the whole week"))
	} else {
		for _, r := range model.AllResources {
			p.SetRequest(c, r, Finish(r, request(r)))
		}
		p.SetLimit(c, model.CPU, 0)
		p.SetLimit(c, model.Memory, memoryLimit(e, c.From.Limits.Memory).Amount())
	}
	if !e.CoversLimit && !c.Held[model.Memory] && c.To.Limits.Memory == c.From.Limits.Memory {
		c.Note(guard.Clamp(model.CodeLimitHistory, "the history is too short to add or lower a memory limit"))
	}
	if e.Constrained {
		p.Floor(c, model.CPU, c.From.Requests.CPU.Amount(),
			guard.Clamp(model.CodeConstrained, "CPU doesn't shrink, as QoS suppression or an eco cap may have held it down"))
	}
}

// raiseOnly is the rule for a short history: it can prove a size too small, but not too large.
func raiseOnly(p *guard.Proposal, c *guard.Change, e model.Evidence, request func(model.Resource) model.Amount) {
	c.Note(e.Lack)
	for _, r := range model.AllResources {
		p.SetRequest(c, r, max(Finish(r, request(r)), c.From.Requests.Get(r)))
	}
	p.SetLimit(c, model.Memory, memoryLimit(e, c.From.Limits.Memory).Amount())
}

// leave is the rule without evidence. An OOM kill is evidence by itself, and a
// container that keeps being killed may never gather any other.
func leave(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	c.Hold(e.Lack, model.CPU)
	if limit := c.From.Limits.Memory; limit > 0 && limitFor(e.OOMMemory) > limit && e.OOMMemory > 0 {
		p.SetLimit(c, model.Memory, limitFor(e.OOMMemory).Amount())
		c.Note(e.Lack)
		return
	}
	c.Hold(e.Lack, model.Memory)
}
