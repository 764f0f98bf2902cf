package extender

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/tare-k8s/tare/internal/rules/placement"
)

// candidates has the pods that the scheduler would evict, for each node that it could then use.
type candidates = map[string]*extenderv1.MetaVictims

// schedulerLag is how long the scheduler may go on counting a pod that Tare has evicted.
const schedulerLag = 3 * time.Second

// freshEviction is the answer that named an evicted pod as the only victim. It is repeated until the scheduler must have seen the pod
// go, since the scheduler would else evict another for the same room. It fails an attempt whose victim is gone, and keeps the nomination.
type freshEviction struct {
	answer candidates
	until  time.Time
}

// preempt keeps the scheduler from evicting pods on nodes that the filter would then refuse, and picks the best unit of the rest.
// The pod has its place there from now on, so that no other pod takes it or preempts for it.
func (c *Controller) preempt(ctx context.Context, q *query) (candidates, error) {
	if !q.governed && !q.fullPower {
		return q.victims, nil
	}
	if q.governed {
		c.deciding.Lock()
		defer c.deciding.Unlock()
		if err := c.mayDecide(ctx); err != nil {
			return nil, err
		}
	}
	c.index.RLock()
	fingerprint := c.fingerprint(q)
	if e := c.index.reserved[q.pod.UID].eviction; q.governed && !c.Clock.Now().After(e.until) {
		c.index.RUnlock()
		c.waiting.add(&waiter{pod: q.pod, reason: reasonFull, fingerprint: fingerprint, due: e.until})
		return e.answer, nil
	}
	r, offered, kept := c.rules(q), slices.Sorted(maps.Keys(q.victims)), candidates{}
	passed, limited := r.best(c.index, q, offered)
	for _, name := range passed {
		kept[name] = q.victims[name]
	}
	awaited := r.awaitsPlace(c.index, q.pod)
	if awaited {
		kept, limited = r.candidatesAt(c.index, q, r.nominatedRank(c.index, q.pod)), true
	}
	var contests []contest
	if len(kept) == 0 {
		contests = r.contests(c.index, q, offered)
	}
	c.index.RUnlock()

	// If the filter has just refused a node with room, a place there needs no victims.
	w := c.waiting.get(q.pod.UID)
	filtered := w != nil && w.attempt != "" && w.attempt == q.attempt
	if filtered && (awaited || w.fingerprint != fingerprint) {
		return nil, nil
	}
	switch {
	case len(kept) == 0:
		won, losers, err := c.takePlace(ctx, q, contests)
		if won != nil {
			return c.victimsAfter(q, won, losers), nil
		}
		if !awaited {
			c.index.dropReservation(q.pod.UID)
		}
		if !filtered {
			c.waiting.add(&waiter{pod: q.pod, reason: reasonFull, fingerprint: fingerprint})
		}
		return nil, err
	case !limited:
		c.index.dropReservation(q.pod.UID)
	default:
		if err := c.reserve(ctx, q.pod, c.nomination(q.pod, slices.Min(slices.Collect(maps.Keys(kept))))); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// candidatesAt keeps the scheduler's candidates in one unit.
func (r *rules) candidatesAt(x *index, q *query, rank int) candidates {
	kept := maps.Clone(q.victims)
	maps.DeleteFunc(kept, func(name string, _ *extenderv1.MetaVictims) bool {
		own, refused := r.judge(x.nodes[name])
		return refused != nil || own != rank
	})
	return kept
}

// victimsAfter is the node of a pod that was evicted for its place, if the scheduler could use that: the pod's going may free
// enough room too, and else the scheduler preempts again. The losers of other nodes leave the scheduler its choice.
func (c *Controller) victimsAfter(q *query, won *contest, losers []placement.Holder) candidates {
	for _, h := range losers {
		if won.offered[h.Spec.NodeName] != nil && !h.Leaving() {
			answer := candidates{h.Spec.NodeName: {Pods: []*extenderv1.MetaPod{{UID: string(h.UID)}}}}
			c.index.setEviction(q.pod.UID, freshEviction{answer, c.Clock.Now().Add(schedulerLag)})
			return answer
		}
	}
	return won.offered
}

// admitsWithout reports whether a full unit would take the pod once some victims, which may be nil, have gone.
func (r *rules) admitsWithout(x *index, pod *corev1.Pod, rank int, victims *extenderv1.MetaVictims) bool {
	if victims == nil {
		return false
	}
	var going []types.UID
	for _, victim := range victims.Pods {
		going = append(going, types.UID(victim.UID))
	}
	return r.policy.Admits(rank, r.policy.around(x, pod, going...))
}
