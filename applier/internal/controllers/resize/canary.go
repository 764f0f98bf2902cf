package resize

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// pace turns a large shrink into its next step, or holds it back. Raises always
// go ahead. If it grants a step, it returns the function that cancels it.
func (p *pass) pace(pod *pod, w *podsize.Write) (cancel func()) {
	proposal, canary := pod.proposal, &p.Config.Applier.Canary
	hold := func(why model.Note, until time.Time) func() {
		for i := range proposal.Containers {
			proposal.AtLeast(&proposal.Containers[i], proposal.Containers[i].From, why, model.CPU, model.Memory)
		}
		proposal.Guard()
		p.revisit(until)
		return nil
	}
	// A second change during the soak would blur what the first one did.
	if until := pod.state.Step.At.Add(canary.Soak); p.seen().Before(until) {
		return hold(guard.Skip(model.CodeCanary, "a large shrink goes in steps, and the last is still being watched"), until)
	}
	if !slices.ContainsFunc(proposal.Containers, large) {
		return nil
	}
	if boundStep(proposal, canary.StepPercent); !proposal.Guard().Changed() {
		return nil
	}
	siblings := p.canaryCache.judge(p, pod)
	if siblings.harmed {
		return hold(awaitCanary, p.now)
	}
	first := !siblings.tried
	if first && p.seen().Before(siblings.busyUntil) {
		return hold(awaitCanary, siblings.busyUntil)
	}
	granted := p.pacer.ask(live.OwnerOf(pod.object), pod.object.Spec.NodeName, first, p.now)
	if granted.cancel == nil {
		return hold(granted.wait, granted.until)
	}
	next := pod.state
	next.Step = newStep(pod, p.now, first)
	if w.Before = next.Save; first && canary.Soak > 0 {
		w.Why = model.Note{Code: model.CodeCanary, Text: "the first replica at this size"}
	}
	return granted.cancel
}

// seen is how far a soak has come. Its CPU stall shows only in a later run, so it goes by
// that run's usage; unless it is shorter than a sample, and so watches the status alone.
func (p *pass) seen() time.Time {
	if p.Config.Applier.Canary.Soak < time.Minute || p.now.Before(p.snapshot.Through) {
		return p.now
	}
	return p.snapshot.Through
}
