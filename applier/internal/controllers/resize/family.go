package resize

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// family sums up what a controller's replicas show about a large shrink, so that none of them has to look at all the others.
type family struct {
	// harmed is true if a replica's step is about to be rolled back.
	harmed bool
	// held is, by container, the end of the last hold that a rollback has recorded.
	held map[string]time.Time
	// busyUntil is when the present canary's soak ends.
	busyUntil time.Time
	proofs    []proof

	// witnesses names the replicas that the above rests on.
	witnesses map[string]bool
	// expires is when time alone may change any of it; zero if never.
	expires time.Time
}

// proof is the size, by container, at which a replica has run for a whole soak.
type proof struct {
	pod   string
	sizes map[string]model.Size
}

func newFamily() *family {
	return &family{held: map[string]time.Time{}, witnesses: map[string]bool{}}
}

// add takes in a replica. One that is no witness may be added again once it has changed.
func (f *family) add(p *pass, object *corev1.Pod) {
	if object.DeletionTimestamp != nil {
		return
	}
	replica := &pod{object: object, subject: guard.Subject{Pod: new(kube.Pod(object, nil, nil))}, state: podsize.StateOf(object)}
	replica.plan = p.snapshot.Nodes[object.Spec.NodeName].Pod(replica.subject.Pod)
	soak, step, ready := p.Config.Applier.Canary.Soak, replica.state.Step, replica.subject.Pod.ReadySince
	soaked := step.At.Add(soak)

	if !f.harmed && p.harm(replica) != "" {
		f.harmed, f.witnesses[object.Name] = true, true
		f.expire(p.now, step.At.Add(soaksWatched*soak))
	}
	if step.Canary && soaked.After(f.busyUntil) {
		f.busyUntil, f.witnesses[object.Name] = soaked, true
	}
	sizes := map[string]model.Size{}
	for i := range replica.subject.Pod.Containers {
		c := &replica.subject.Pod.Containers[i]
		if until := c.Incidents.Hold.Until; until.After(f.held[c.Name]) {
			f.held[c.Name], f.witnesses[object.Name] = until, true
		}
		// One that is in its next step has proven the size that it came from.
		if sizes[c.Name] = podsize.Running(object, c); p.seen().Before(soaked) {
			sizes[c.Name] = step.Before[c.Name].Size
		}
	}
	if !ready.IsZero() && p.seen().Sub(ready) >= soak {
		f.prove(proof{object.Name, sizes})
	}

	// The end of a soak matters for a restart that is still not Ready, and where soaks go by the clock.
	if ready.IsZero() || p.seen().Equal(p.now) {
		f.expire(p.now, soaked)
		f.expire(p.now, ready.Add(soak))
	}
}

func (f *family) expire(now, at time.Time) {
	if at.After(now) && (f.expires.IsZero() || at.Before(f.expires)) {
		f.expires = at
	}
}

// prove leaves out a proof that two others imply. One is too few, since no pod counts its own.
func (f *family) prove(next proof) {
	implied := 0
	for _, kept := range f.proofs {
		if kept.implies(next) {
			if implied++; implied == 2 {
				return
			}
		}
	}
	f.proofs, f.witnesses[next.pod] = append(f.proofs, next), true
}

// implies reports whether a proof covers whatever the other does. An amount of 0 covers nothing.
func (p proof) implies(other proof) bool {
	tighter := func(a, b model.Amount) bool { return b == 0 || a > 0 && a <= b }
	for name, b := range other.sizes {
		for _, r := range model.AllResources {
			if a := p.sizes[name]; !tighter(a.Requests.Get(r), b.Requests.Get(r)) || !tighter(a.Limits.Get(r), b.Limits.Get(r)) {
				return false
			}
		}
	}
	return true
}

// covers reports whether the sizes are no more than is proposed, give or take noise, of all that would shrink.
func (p proof) covers(proposal *guard.Proposal) bool {
	for _, c := range proposal.Containers {
		has := p.sizes[c.Name]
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

// verdict is what a pod's siblings say to its step.
type verdict struct {
	// harmed is true if a sibling's step is about to be rolled back, or has just been, with a hold that the
	// proposal doesn't know yet. Nodes are reconciled at once, so nothing else would stop the step in time.
	harmed bool
	// proven is true if a sibling has run, for the whole soak, at the proposed size or a smaller one.
	proven    bool
	busyUntil time.Time
}

func (f *family) judge(proposal *guard.Proposal, now time.Time) verdict {
	unaware := func(c guard.Change) bool {
		return f.held[c.Name].After(now) && f.held[c.Name].After(c.Known.Hold.Until)
	}
	return verdict{
		harmed:    f.harmed || slices.ContainsFunc(proposal.Containers, unaware),
		proven:    slices.ContainsFunc(f.proofs, func(p proof) bool { return p.pod != proposal.Pod.Name && p.covers(proposal) }),
		busyUntil: f.busyUntil,
	}
}
