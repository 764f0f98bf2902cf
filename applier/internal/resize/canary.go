package resize

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// pace turns a large shrink into its next step, or holds it back. Raises always
// go ahead. If it grants a step, it returns the function that cancels it.
func (p *pass) pace(ctx context.Context, pod *pod, w *podsize.Write) (cancel func()) {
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
	siblings, err := p.Cluster.Siblings(ctx, pod.object)
	if err != nil {
		p.err = errors.Join(p.err, err)
		return hold(awaitCanary, p.now)
	}
	if slices.ContainsFunc(siblings, func(sibling corev1.Pod) bool { return p.harmed(&sibling, proposal) }) {
		return hold(awaitCanary, p.now)
	}
	proven, busyUntil := p.survey(siblings, proposal)
	if !proven && p.seen().Before(busyUntil) {
		return hold(awaitCanary, busyUntil)
	}
	granted := p.pacer.ask(live.Family(pod.object), !proven, p.now)
	if granted.cancel == nil {
		return hold(granted.wait, granted.until)
	}
	next := pod.state
	next.Step = newStep(pod, p.now, !proven)
	if w.Before = next.Save; !proven && canary.Soak > 0 {
		w.Why = model.Note{Code: model.CodeCanary, Text: "the first replica at this size"}
	}
	return granted.cancel
}

// seen is how far a soak has come. Its CPU pressure shows only in a later run, so it goes by
// that run's usage; unless it is shorter than a sample, and so watches the status alone.
func (p *pass) seen() time.Time {
	if p.Config.Applier.Canary.Soak < time.Minute || p.now.Before(p.snapshot.Through) {
		return p.now
	}
	return p.snapshot.Through
}

// survey looks at a pod's unharmed siblings. proven is true if one has run, for the whole
// soak, at the proposed size or a smaller one. busyUntil is when the present canary's soak ends.
func (p *pass) survey(siblings []corev1.Pod, proposal *guard.Proposal) (proven bool, busyUntil time.Time) {
	soak := p.Config.Applier.Canary.Soak
	for i := range siblings {
		sibling := &siblings[i]
		if sibling.Name == proposal.Pod.Name || sibling.DeletionTimestamp != nil {
			continue
		}
		s := podsize.StateOf(sibling)
		until := s.Step.At.Add(soak)
		if s.Step.Canary && until.After(busyUntil) {
			busyUntil = until
		}
		ready := kube.ReadySince(sibling)
		// One that is in its next step has proven the size that it came from.
		size := func(c *model.Container) model.Size {
			if p.seen().Before(until) {
				return s.Step.Before[c.Name].Size
			}
			return podsize.Running(sibling, c)
		}
		if !ready.IsZero() && p.seen().Sub(ready) >= soak && covers(size, proposal) {
			return true, busyUntil
		}
	}
	return false, busyUntil
}

// covers reports whether a sibling's sizes are no more than is proposed, give or take noise, of all that would shrink.
func covers(size func(*model.Container) model.Size, p *guard.Proposal) bool {
	for _, c := range p.Containers {
		has := size(c.Container)
		for _, r := range model.AllResources {
			untried := func(from, to, has model.Amount) bool {
				return to > 0 && (to < from || from == 0) && (has == 0 || has > to && !guard.Noise(r, has, to))
			}
			if c.From.Requests.Get(r) > 0 && untried(c.From.Requests.Get(r), c.To.Requests.Get(r), has.Requests.Get(r)) ||
				untried(c.From.Limits.Get(r), c.To.Limits.Get(r), has.Limits.Get(r)) {
				return false
			}
		}
	}
	return true
}
