package extender

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// Preemptor evicts a pod whose place goes to another. The scheduler does that only for a node's resources.
type Preemptor interface {
	// MayEvict is false for a pod that is protected, or whose going would not help the claimant. The others are to go with it, under the same budgets.
	MayEvict(ctx context.Context, pod, claimant *corev1.Pod, others []*corev1.Pod) bool
	// Evict reports whether the pod is going.
	Evict(ctx context.Context, pod *corev1.Pod, why string) bool
}

// contest is a full unit with a node that a pod could use, and with pods of lower priority.
type contest struct {
	node, unit string
	// needed is the number of holders that must go.
	needed  int
	holders []placement.Holder
	// offered has the scheduler's candidates in the unit, if it is preempting.
	offered candidates
}

// contests lists, best first, the units of these nodes in which the pod could take another's place.
func (r *rules) contests(x *index, q *query, names []string) (all []contest) {
	if r.policy == nil || q.paused || !placement.Preempts(q.pod) || r.awaitsPlace(x, q.pod) {
		return nil
	}
	// A node is known to have room for only one more pod.
	promised := map[string]bool{}
	for uid, held := range x.reserved {
		promised[held.Node] = promised[held.Node] || held.Nominated && uid != q.pod.UID && !placement.Outranks(q.pod, x.pods[uid].pod)
	}
	nodes := make([]string, r.policy.Outside())
	for _, name := range names {
		if rank, refused := r.judge(x.nodes[name]); refused == nil && r.policy.Limited(rank) && nodes[rank] == "" && !promised[name] {
			nodes[rank] = name
		}
	}
	for rank, node := range nodes {
		if node == "" {
			continue
		}
		if holders := placement.Yielding(q.pod, r.holders(x, q.pod, rank)); len(holders) > 0 {
			unit := r.policy.Units[rank]
			all = append(all, contest{
				node: node, unit: fmt.Sprintf("unit %s of ResourcePolicy %s", unit.Name, r.policy.Name),
				needed: r.counts[rank] + 1 - unit.MaxCount, holders: holders, offered: r.candidatesAt(x, q, rank),
			})
		}
	}
	return all
}

// holders lists the others that take a place of the pod's at a rank. Those that are being bound are left out, as nothing can stop them.
func (r *rules) holders(x *index, pod *corev1.Pod, rank int) (holders []placement.Holder) {
	shares := r.policy.SharesLimits(pod)
	for _, n := range x.nodes {
		if len(n.occupants) == 0 || r.policy.rank(n) != rank {
			continue
		}
		for o := range n.occupants {
			if !shares(o.pod) || o.pod.UID == pod.UID {
				continue
			}
			if nominated := x.reserved[o.pod.UID].Nominated; nominated || o.pod.Spec.NodeName != "" {
				holders = append(holders, placement.Holder{Pod: o.pod, Nominated: nominated})
			}
		}
	}
	return holders
}

func (r *rules) nominatedRank(x *index, pod *corev1.Pod) int {
	return r.policy.rank(x.nodes[x.reserved[pod.UID].Node])
}

// awaitsPlace reports whether the pod is nominated to a full unit, from which enough pods are leaving.
func (r *rules) awaitsPlace(x *index, pod *corev1.Pod) bool {
	if r.policy == nil || !x.reserved[pod.UID].Nominated {
		return false
	}
	rank := r.nominatedRank(x, pod)
	if r.admits(rank) {
		return false
	}
	counts := slices.Clone(r.counts)
	for _, h := range r.holders(x, pod, rank) {
		if h.Leaving() {
			counts[rank]--
		}
	}
	return r.policy.Admits(rank, counts)
}

// takePlace returns the first contest that it wins, if any. The place is reserved before its holder is evicted, or the holder's
// replacement could take it back. It needs deciding to be held.
func (c *Controller) takePlace(ctx context.Context, q *query, contests []contest) (_ *contest, losers []placement.Holder, _ error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	for _, contest := range contests {
		losers = c.losers(ctx, q.pod, contest)
		if len(losers) < contest.needed {
			continue
		}
		if err := c.reserve(ctx, q.pod, c.nomination(q.pod, contest.node)); err != nil {
			return nil, nil, err
		}
		why := fmt.Sprintf("%s has a higher priority, and takes the pod's place in %s", q.pod.Name, contest.unit)
		for _, h := range losers {
			switch {
			case h.Nominated:
				c.index.dropReservation(h.UID)
				c.waiting.add(&waiter{pod: h.Pod, reason: reasonUnavailable})
			case h.Leaving():
			case c.Preemptor.Evict(ctx, h.Pod, why):
				c.index.setEvicted(h.UID, c.Clock.Now())
			default:
				c.index.dropReservation(q.pod.UID)
				return nil, nil, nil
			}
		}
		return &contest, losers, nil
	}
	return nil, nil, nil
}

// losers picks the first holders that may go, up to the number needed.
func (c *Controller) losers(ctx context.Context, claimant *corev1.Pod, contest contest) (losers []placement.Holder) {
	// Replicas share their budget and their settings, so one refusal stands for all.
	refused := map[live.Owner]bool{}
	var toEvict []*corev1.Pod
	for _, h := range contest.holders {
		switch owner := live.OwnerOf(h.Pod); {
		case len(losers) == contest.needed:
			return losers
		case h.Nominated || h.Leaving():
			losers = append(losers, h)
		case !refused[owner] && c.Preemptor.MayEvict(ctx, h.Pod, claimant, toEvict):
			losers, toEvict = append(losers, h), append(toEvict, h.Pod)
		default:
			refused[owner] = true
		}
	}
	return losers
}
