// Package sizing turns the evidence about a pod's containers into proposed sizes.
// It is pure, and shared so that plans, scans and admission use the same rules.
package sizing

import (
	"slices"

	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
)

// Request picks the unrounded request for one resource of the i-th container.
type Request func(i int, r model.Resource) model.Amount

func peaks(evidence []model.Evidence) Request {
	return func(i int, r model.Resource) model.Amount { return Peak(&evidence[i], r) }
}

// Hourly is a workload's size for this hour. evidence is parallel to the pod's containers.
func Hourly(s guard.Subject, evidence []model.Evidence) *guard.Proposal {
	return Propose(s, guard.AtAdmission, evidence, peaks(evidence)).Guard()
}

// Static is a workload's size for any hour of the week.
func Static(s guard.Subject, evidence []model.Evidence) *guard.Proposal {
	evidence = slices.Clone(evidence)
	for i, e := range evidence {
		evidence[i].Constrained = e.Constrained || e.WeekConstrained
	}
	return Propose(s, guard.AtAdmission, evidence, func(i int, r model.Resource) model.Amount {
		return evidence[i].Usage[r].Week
	}).Guard()
}

// Admission sizes a pod that is being created: the hourly size, and enough to start.
func Admission(s guard.Subject, evidence []model.Evidence) *guard.Proposal {
	p := Propose(s, guard.AtAdmission, evidence, peaks(evidence))
	for i, e := range evidence {
		c := &p.Containers[i]
		coverStartup(p, c, e)
		if s.Pod.Lineage().Controller == model.KindDaemonSet {
			// The evidence is of the busiest node, and the pod must fit the one node that it is for.
			why := model.Note{Code: model.CodeNodeSize, Text: "a DaemonSet's pod is raised only in place, once its node is known"}
			for _, r := range model.AllResources {
				p.Cap(c, r, max(c.From.Requests.Get(r), leastRequest[r]), why)
			}
		}
	}
	return p.Guard()
}

// Propose applies the sizing rules to the given requests. The caller may add
// floors of its own, and must then call Guard.
func Propose(s guard.Subject, stage guard.Stage, evidence []model.Evidence, request Request) *guard.Proposal {
	p := guard.Propose(s, stage)
	for i, e := range evidence {
		c := &p.Containers[i]
		c.Known, c.InUse = c.Known.Merge(e.Incidents, s.Now), model.Bytes(max(e.Usage[model.Memory].LastHour, 0))
		switch {
		case e.Lack == model.Note{}:
			resize(p, c, e, func(r model.Resource) model.Amount { return request(i, r) })
			applyFloors(p, c, e)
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
		p.SetRequest(c, model.CPU, guaranteedCPU(e.Usage[model.CPU].Week, c.Declared.Requests.CPU))
		c.Note(model.Note{Code: model.CodeGuaranteed, Text: "the pod stays Guaranteed, so it is sized for the whole week"})
		if p.Stage != guard.AtAdmission {
			// The request is also the limit, which a restarted container must start under.
			coverStartup(p, c, e)
		}
	} else {
		for _, r := range model.AllResources {
			p.SetRequest(c, r, Finish(r, request(r)))
		}
		p.SetLimit(c, model.CPU, 0)
	}
	setMemoryLimit(p, c, e)
	if !e.CoversLimit && !c.Held[model.Memory] && c.To.Limits.Memory == c.From.Limits.Memory {
		c.Note(model.Note{Code: model.CodeLimitHistory, Text: "the history is too short to add or lower a memory limit"})
	}
}

// raiseOnly is the rule for a short history: it can prove a size too small, but not too large.
func raiseOnly(p *guard.Proposal, c *guard.Change, e model.Evidence, request func(model.Resource) model.Amount) {
	c.Note(e.Lack)
	for _, r := range model.AllResources {
		p.SetRequest(c, r, max(Finish(r, request(r)), c.From.Requests.Get(r)))
	}
	setMemoryLimit(p, c, e)
}

// leave is the rule without evidence. An OOM kill is evidence by itself, and a
// container that keeps being killed may never gather any other.
func leave(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	c.Hold(e.Lack, model.CPU)
	if Heal(p, c); c.To == c.From {
		c.Hold(e.Lack, model.Memory)
	}
}
