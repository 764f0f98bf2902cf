package evict

import (
	"context"
	"errors"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/internal/model"
)

// evictOne evicts the first of the chosen, unless any of them would be refused: its going might then be in vain.
func (p *pass) evictOne(ctx context.Context, plan plans.Node, chosen []*candidate) (refused bool, err error) {
	for _, c := range chosen {
		if err := request(ctx, p.Core, c.object, true); err != nil {
			return p.failed(c, err)
		}
	}
	c := chosen[0]
	// A pass can outlast the start of a pause.
	if subject, err := p.Cluster.Subject(ctx, c.object); err != nil || subject.Mode() != model.ModeApply {
		return false, err
	}
	if err := p.claimRoom(ctx, plan, c.object); optimistic.Overtaken(err) {
		// The resizer is at work on the same plan, and the next pass sees what it did.
		return false, nil
	} else if err != nil {
		return false, err
	}
	entry := newRecord(c.object, c.admission.Pod.Workload(), c.replicas, p.Clock.Now())
	entry.ToBeSized = c.admission.Changed()
	return p.evict(ctx, c, entry, model.Note{Code: model.CodeNodeFull, Text: describe(plan.NodePlan)})
}

// evict writes the entry first, and takes it back if the pod clearly stays or had gone.
func (p *pass) evict(ctx context.Context, c *candidate, entry recordV1, why model.Note) (refused bool, err error) {
	if err := p.ledger.save(ctx, append(p.records(), entry)); err != nil {
		p.evicted = true
		p.note(c.about(model.OutcomeFailed, journal.APIError(err)))
		return false, err
	}
	err = request(ctx, p.Core, c.object, false)
	if refusal(err) != (model.Note{}) || optimistic.Overtaken(err) {
		if unsaved := p.ledger.save(ctx, p.records()); unsaved != nil {
			p.evicted = true
			return false, errors.Join(err, unsaved)
		}
		return p.failed(c, err)
	}
	if p.evicted = true; err != nil {
		return p.failed(c, err)
	}
	p.note(c.about(model.OutcomeApplied, why))
	return false, nil
}

func (p *pass) failed(c *candidate, err error) (refused bool, _ error) {
	if why := refusal(err); why != (model.Note{}) {
		p.refused[c.object.UID] = why
		return true, nil
	}
	if optimistic.Overtaken(err) {
		return false, nil
	}
	p.note(c.about(model.OutcomeFailed, journal.APIError(err)))
	return false, err
}

func describe(plan model.NodePlan) string {
	text, joint := "node "+plan.Node+" is short of", " "
	for _, r := range model.AllResources {
		if short := plan.Short.Get(r); short > 0 {
			text, joint = text+joint+r.Format(short.RoundUp(r.Step()))+" "+r.String(), " and "
		}
	}
	return text
}
