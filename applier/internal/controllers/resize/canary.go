package resize

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/canary"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// pace turns a large shrink into its next step, or holds it back. Raises always
// go ahead. If it grants a step, it returns the function that cancels it.
func (p *pass) pace(pod *pod, w *podsize.Write) (cancel func()) {
	hold := func(why model.Note, until time.Time) func() {
		canary.Hold(pod.proposal, why)
		pod.proposal.Guard()
		p.revisit(until)
		return nil
	}
	settings := &p.Config.Applier.Canary
	verdict := canary.Pace(pod.proposal, canary.Situation{
		Config: settings, Now: p.now, Seen: p.seen(), LastStep: pod.state.Step.At,
		Guard:    func(step *guard.Proposal) { step.Guard() },
		Siblings: func(*guard.Proposal) canary.Siblings { return p.canaryCache.judge(p, pod) },
	})
	if verdict.Wait != (model.Note{}) {
		if hold(verdict.Wait, verdict.Until); p.midStep(pod) {
			forget(pod.proposal, verdict.Wait)
		}
		return nil
	}
	if !verdict.Step {
		return nil
	}
	granted := p.pacer.ask(live.OwnerOf(pod.object), pod.object.Spec.NodeName, verdict.First, p.now)
	if granted.cancel == nil {
		return hold(granted.wait, granted.until)
	}
	next := pod.state
	next.Step = newStep(pod, p.now, verdict.First)
	if w.Before = next.Save; verdict.First && settings.Soak > 0 {
		w.Why = model.Note{Code: model.CodeCanary, Text: "the first replica at this size"}
	}
	return granted.cancel
}

// cacheLag is how long the cache may show one write of a pod without the next.
const cacheLag = 10 * time.Second

// midStep reports whether the cache shows the note of a step, but not yet its resize. The pod then only seems to wait.
func (p *pass) midStep(pod *pod) bool {
	step := pod.state.Step
	resized := func(c guard.Change) bool { return c.From != step.Before[c.Name].Size }
	return p.now.Sub(step.At) < cacheLag && !slices.ContainsFunc(pod.proposal.Containers, resized)
}

func forget(p *guard.Proposal, why model.Note) {
	for i := range p.Containers {
		c := &p.Containers[i]
		c.Notes = slices.DeleteFunc(c.Notes, func(n model.Note) bool { return n == why })
	}
}

func (p *pass) seen() time.Time {
	return canary.Seen(&p.Config.Applier.Canary, p.now, p.snapshot.Through)
}
