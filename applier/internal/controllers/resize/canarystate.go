package resize

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/canary"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// canaryState sums up what a controller's replicas show about a large shrink, so that none of them has to look at all the others.
type canaryState struct {
	// harmed is true if a replica's step is about to be rolled back.
	harmed bool
	// holdUntil is, by container, the end of the last hold that a rollback has recorded.
	holdUntil map[string]time.Time
	// busyUntil is when the present canary's soak ends.
	busyUntil      time.Time
	soakedReplicas []soakedReplica

	// restsOn names the replicas that the above rests on.
	restsOn map[string]bool
	// expires is when time alone may change any of it; zero if never.
	expires time.Time
}

// soakedReplica is the size, by container, at which a replica has run for a whole soak.
type soakedReplica struct {
	pod   string
	sizes map[string]model.Size
}

func newCanaryState() *canaryState {
	return &canaryState{holdUntil: map[string]time.Time{}, restsOn: map[string]bool{}}
}

// add takes in a replica. One that the state does not rest on may be added again once it has changed.
func (s *canaryState) add(p *pass, object *corev1.Pod) {
	if object.DeletionTimestamp != nil {
		return
	}
	replica := &pod{object: object, subject: guard.Subject{Pod: new(kube.Pod(object, nil, nil))}, state: podsize.StateOf(object)}
	replica.plan = p.snapshot.Nodes[object.Spec.NodeName].Pod(replica.subject.Pod)
	soak, step, ready := p.Config.Applier.Canary.Soak, replica.state.Step, replica.subject.Pod.ReadySince
	soaked := step.At.Add(soak)

	if !s.harmed && p.harm(replica) != "" {
		s.harmed, s.restsOn[object.Name] = true, true
		s.expire(p.now, step.At.Add(soaksWatched*soak))
	}
	if step.Canary && soaked.After(s.busyUntil) {
		s.busyUntil, s.restsOn[object.Name] = soaked, true
	}
	sizes := map[string]model.Size{}
	for i := range replica.subject.Pod.Containers {
		c := &replica.subject.Pod.Containers[i]
		if until := c.Incidents.RollbackHold.Until; until.After(s.holdUntil[c.Name]) {
			s.holdUntil[c.Name], s.restsOn[object.Name] = until, true
		}
		// One that is in its next step has soaked at the size that it came from.
		if sizes[c.Name] = podsize.Running(object, c); p.seen().Before(soaked) {
			sizes[c.Name] = step.Before[c.Name].Size
		}
	}
	if !ready.IsZero() && p.seen().Sub(ready) >= soak {
		s.addSoaked(soakedReplica{object.Name, sizes})
	}

	// The end of a soak matters for a restart that is still not Ready, and where soaks go by the clock.
	if ready.IsZero() || p.seen().Equal(p.now) {
		s.expire(p.now, soaked)
		s.expire(p.now, ready.Add(soak))
	}
}

func (s *canaryState) expire(now, at time.Time) {
	if at.After(now) && (s.expires.IsZero() || at.Before(s.expires)) {
		s.expires = at
	}
}

// addSoaked leaves out a replica that two others imply. One is too few, since no pod counts its own.
func (s *canaryState) addSoaked(next soakedReplica) {
	implied := 0
	for _, kept := range s.soakedReplicas {
		if kept.implies(next) {
			if implied++; implied == 2 {
				return
			}
		}
	}
	s.soakedReplicas, s.restsOn[next.pod] = append(s.soakedReplicas, next), true
}

// implies reports whether one replica's soak covers whatever the other does. An amount of 0 covers nothing.
func (p soakedReplica) implies(other soakedReplica) bool {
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

func (p soakedReplica) sizeOf(container string) model.Size { return p.sizes[container] }

func (s *canaryState) judge(proposal *guard.Proposal, now time.Time) canary.Siblings {
	unaware := func(c guard.Change) bool {
		return s.holdUntil[c.Name].After(now) && s.holdUntil[c.Name].After(c.AllIncidents.RollbackHold.Until)
	}
	tried := func(p soakedReplica) bool { return p.pod != proposal.Pod.Name && canary.Covers(p.sizeOf, proposal) }
	return canary.Siblings{
		Harmed:    s.harmed || slices.ContainsFunc(proposal.Containers, unaware),
		Tried:     slices.ContainsFunc(s.soakedReplicas, tried),
		BusyUntil: s.busyUntil,
	}
}
