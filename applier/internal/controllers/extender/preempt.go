package extender

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/tare-k8s/tare/internal/rules/placement"
)

// preempt keeps the scheduler from evicting pods on nodes that the filter would then refuse, and picks the best unit of the rest.
func (c *Controller) preempt(q *query) *extenderv1.ExtenderPreemptionResult {
	if !q.governed && !q.fullPower {
		return &extenderv1.ExtenderPreemptionResult{NodeNameToMetaVictims: q.victims}
	}
	c.index.RLock()
	defer c.index.RUnlock()
	r, best, kept := c.rules(q), math.MaxInt, map[string]*extenderv1.MetaVictims{}
	for name, victims := range q.victims {
		rank, refused := r.judge(c.index.nodes[name])
		if refused != nil || rank > best || !r.admits(rank) && !r.policy.Admits(rank, r.countsWithout(c.index, q, victims)) {
			continue
		}
		if rank < best {
			best = rank
			clear(kept)
		}
		kept[name] = victims
	}
	if len(kept) == 0 {
		c.waiting.add(q.pod, reasonFull, c.fingerprint(q))
	}
	return &extenderv1.ExtenderPreemptionResult{NodeNameToMetaVictims: kept}
}

// countsWithout is the counts once the victims have gone, and the pod's own reservation.
func (r *rules) countsWithout(x *index, q *query, victims *extenderv1.MetaVictims) []int {
	freed := placement.NewOccupancy(r.policy.Policy)
	for _, pod := range slices.Concat(victims.Pods, []*extenderv1.MetaPod{{UID: string(q.pod.UID)}}) {
		if o := x.pods[types.UID(pod.UID)]; o != nil && o.node != "" {
			freed.Add(o.pod, x.nodes[o.node].labels, +1)
		}
	}
	counts := freed.Around(q.pod)
	for rank := range counts {
		counts[rank] = r.counts[rank] - counts[rank]
	}
	return counts
}
