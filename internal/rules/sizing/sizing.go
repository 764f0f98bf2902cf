// Package sizing turns the evidence about a pod's containers into proposed sizes.
// It is pure, and shared so that plans, scans and admission use the same rules.
package sizing

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// Request picks the unrounded request for one resource of the i-th container.
type Request func(i int, r model.Resource) model.Amount

func peaks(evidence []model.Evidence) Request {
	return func(i int, r model.Resource) model.Amount { return Peak(&evidence[i], r) }
}

// Hourly is a workload's size for this hour, its start-up aside. evidence is parallel to the pod's containers.
func Hourly(s guard.Subject, evidence []model.Evidence) *guard.Proposal {
	return forUnknownNode(Propose(s, guard.AtAdmission, evidence, peaks(evidence))).Guard()
}

// Admission sizes a pod that is being created: the hourly size, and enough to start.
func Admission(s guard.Subject, evidence []model.Evidence) *guard.Proposal {
	p := Propose(s, guard.AtAdmission, evidence, peaks(evidence))
	for i, e := range evidence {
		coverStartup(p, &p.Containers[i], e)
	}
	return forUnknownNode(p).Guard()
}

// Static is a workload's size for any hour of any day. For a DaemonSet, s.Room is that of its smallest node.
func Static(s guard.Subject, evidence []model.Evidence) *guard.Proposal {
	evidence = slices.Clone(evidence)
	for i, e := range evidence {
		evidence[i].Constrained = e.Constrained || e.WeekConstrained
	}
	p := Propose(s, guard.AtAdmission, evidence, func(i int, r model.Resource) model.Amount { return evidence[i].Usage[r].Week })
	return forSmallestNode(p).Guard()
}

// Propose applies the sizing rules to the given requests. The caller may add
// floors of its own, and must then call Guard.
func Propose(s guard.Subject, stage guard.Stage, evidence []model.Evidence, request Request) *guard.Proposal {
	p := guard.Propose(s, stage)
	for i, e := range evidence {
		c := &p.Containers[i]
		c.Known, c.InUse = c.Known.Merge(e.Incidents, s.Now), model.Bytes(max(e.Usage[model.Memory].LastHour, 0))
		need := func(r model.Resource) model.Amount {
			if CoversHistory(p, r) {
				return Finish(r, max(request(i, r), e.Usage[r].Week))
			}
			return Finish(r, request(i, r))
		}
		switch {
		case e.Lack == model.Note{} && p.Guaranteed:
			sizeGuaranteed(p, c, e)
		case e.Lack == model.Note{}:
			resize(p, c, e, need)
		case e.Lack.Code == model.CodeShortHistory && stage == guard.AtAdmission && !p.Guaranteed:
			raiseOnly(p, c, e, need)
		default:
			leave(p, c, e.Lack, model.CPU, model.Memory)
		}
		for _, r := range model.AllResources {
			if missing := e.Missing[r]; missing != (model.Note{}) {
				leave(p, c, missing, r)
			}
		}
	}
	return p
}

// resize is the rule for a container with evidence enough.
func resize(p *guard.Proposal, c *guard.Change, e model.Evidence, need func(model.Resource) model.Amount) {
	for _, r := range model.AllResources {
		p.SetRequest(c, r, need(r))
	}
	// A pod that was declared Guaranteed, and may be Burstable, gets smaller requests under the same limits.
	if p.TightensLimits() || p.Pod.ClassWith(p.Before()) != model.Guaranteed {
		p.SetLimit(c, model.CPU, 0)
	}
	setMemoryLimit(p, c, e)
	applyFloors(p, c, e)
}

// raiseOnly is the rule for a short history: it can prove a size too small, but not too large.
func raiseOnly(p *guard.Proposal, c *guard.Change, e model.Evidence, need func(model.Resource) model.Amount) {
	c.Note(e.Lack)
	for _, r := range model.AllResources {
		p.SetRequest(c, r, max(need(r), c.From.Requests.Get(r)))
	}
	setMemoryLimit(p, c, e)
}

// leave keeps resources as they are, but for what needs no evidence: a limit that Tare had tightened comes
// back, and an OOM kill is answered. A container that keeps being killed may never gather any other evidence.
func leave(p *guard.Proposal, c *guard.Change, why model.Note, resources ...model.Resource) {
	for _, r := range resources {
		if c.Held[r] {
			continue
		}
		c.Reset(r)
		c.Note(why)
		if p.RestoreLimit(c, r); r == model.Memory {
			Heal(p, c)
		}
		if !c.Changes(r) {
			c.Hold(why, r)
		}
	}
}
