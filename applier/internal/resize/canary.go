package resize

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

const (
	// largePercent is the share of a request or a limit from which taking it off is a large shrink.
	largePercent = 25
	// leastWait keeps pods that wait for a turn from spinning.
	leastWait = time.Second
)

// pacer hands out the turns for large shrinks, across all nodes.
type pacer struct {
	config *config.Canary

	mu      sync.Mutex
	limiter *rate.Limiter
	// canaries holds when each family's canary began. Its pod says so too, but the cache may not show that yet.
	canaries map[types.UID]time.Time
}

func newPacer(c *config.Canary) *pacer {
	// A tenth of a minute's steps may come at once.
	return &pacer{config: c, limiter: rate.NewLimiter(rate.Limit(c.PerMinute)/60, max(c.PerMinute/10, 1)), canaries: map[types.UID]time.Time{}}
}

// turn is the answer to a pod that would take a step. Without a note it may, and cancel gives the turn back.
type turn struct {
	wait   model.Note
	until  time.Time
	cancel func()
}

var awaitCanary = guard.Skip(model.CodeCanary, "a large shrink waits until one replica has run well at the new size")

func (p *pacer) ask(family types.UID, canary bool, now time.Time) turn {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.canaries, func(_ types.UID, began time.Time) bool { return now.Sub(began) >= p.config.Soak })
	if began, busy := p.canaries[family]; busy && canary {
		return turn{wait: awaitCanary, until: began.Add(p.config.Soak)}
	}
	reservation := p.limiter.ReserveN(now, 1)
	if delay := reservation.DelayFrom(now); delay > 0 {
		reservation.CancelAt(now)
		return turn{wait: guard.Skip(model.CodeRateLimited, "a large shrink waits for its turn in the cluster"), until: now.Add(max(delay, leastWait))}
	}
	if canary {
		p.canaries[family] = now
	}
	return turn{cancel: func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if reservation.CancelAt(now); canary {
			delete(p.canaries, family)
		}
	}}
}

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

// large reports whether a change takes off a large share, or adds a limit.
func large(c guard.Change) bool {
	for _, r := range model.AllResources {
		far := func(from, to model.Amount) bool { return to < from-from*largePercent/100 }
		from, to := c.From.Limits.Get(r), c.To.Limits.Get(r)
		if far(c.From.Requests.Get(r), c.To.Requests.Get(r)) || far(from, to) || from == 0 && to > 0 {
			return true
		}
	}
	return false
}

// boundStep limits how much one write takes off.
func boundStep(p *guard.Proposal, percent int) {
	for i := range p.Containers {
		c := &p.Containers[i]
		for _, r := range model.AllResources {
			step := func(from, to model.Amount) model.Amount {
				least := from - from*model.Amount(percent)/100
				if r == model.CPU && p.Guaranteed && from%model.Core.Amount() == 0 && to%model.Core.Amount() == 0 {
					// Whole cores stay whole on the way down too.
					least = min(least.RoundUp(model.Core.Amount()), from-model.Core.Amount())
				}
				return max(to, min(least.RoundUp(r.Step()), from))
			}
			request, limit := step(c.From.Requests.Get(r), c.To.Requests.Get(r)), step(c.From.Limits.Get(r), c.To.Limits.Get(r))
			if c.From.Limits.Get(r) == 0 && limit > 0 && limit < request {
				// The limit is added once the request has come down below it.
				limit = 0
			}
			p.SetLimit(c, r, limit)
			p.SetRequest(c, r, request)
		}
	}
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

func newStep(pod *pod, now time.Time, canary bool) podsize.Step {
	s := podsize.Step{At: now.UTC().Truncate(time.Millisecond), Canary: canary, Before: map[string]podsize.Before{}}
	for _, c := range pod.proposal.Containers {
		b := podsize.Before{Size: c.From, Pressure: pod.planned(c.Name).Pressure}
		if status := kube.Status(pod.object, c.Name); status != nil {
			b.Restarts = status.RestartCount
		}
		for _, r := range model.AllResources {
			changed := c.To.Requests.Get(r) != c.From.Requests.Get(r) || c.To.Limits.Get(r) != c.From.Limits.Get(r)
			b.Restarting = b.Restarting || changed && c.RestartsOnResize[r]
		}
		s.Before[c.Name] = b
	}
	return s
}
