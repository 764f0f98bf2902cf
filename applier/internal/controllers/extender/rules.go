package extender

import (
	"fmt"
	"math"
	"strings"

	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// reason is a label of the metrics.
type reason string

const (
	reasonConflict    reason = "conflict"
	reasonInvalid     reason = "invalid-policy"
	reasonFull        reason = "max-count"
	reasonOutside     reason = "no-unit"
	reasonPower       reason = "power"
	reasonUnavailable reason = "unavailable"
)

// refusal is why a node is not passed. The scheduler puts the number of such nodes before the text.
type refusal struct {
	reason reason
	text   string
}

var (
	unknownNode  = refusal{reasonUnavailable, "node(s) are not known to Tare yet"}
	notFullPower = refusal{reasonPower, "node(s) are eco or draining, and the pod has " + model.KeyWorkloadClass + "=performance"}
)

// rules is what restricts one pod. It is valid while the index is locked.
type rules struct {
	fullPower bool
	// blanket refuses every node.
	blanket refusal
	// policy is nil if no policy is followed.
	policy *trackedPolicy
	// counts leaves out the pod's own reservation.
	counts []int
}

func (c *Controller) rules(q *query) rules {
	r := rules{fullPower: q.fullPower}
	if !q.governed {
		return r
	}
	tracked := c.index.governing(q.pod)
	if r.blanket = prefilter(tracked); r.blanket.reason == "" && len(tracked) == 1 {
		r.policy, r.counts = tracked[0], tracked[0].around(c.index, q.pod)
	}
	return r
}

// prefilter refuses a pod whose policies don't say where it goes.
func prefilter(tracked []*trackedPolicy) refusal {
	if len(tracked) > 1 {
		names := make([]string, len(tracked))
		for i, b := range tracked {
			names[i] = b.Name
		}
		return refusal{reasonConflict, "node(s) refused, as the pod matches more than one ResourcePolicy: " + strings.Join(names, ", ")}
	}
	if len(tracked) == 1 && tracked[0].invalid != nil {
		return refusal{reasonInvalid, fmt.Sprintf("node(s) refused, as ResourcePolicy %s is invalid: %v", tracked[0].Name, tracked[0].invalid)}
	}
	return refusal{}
}

// judge returns a node's rank, unless it is refused whatever the counts. All nodes have rank 0 without a policy.
func (r *rules) judge(n *node) (int, *refusal) {
	switch {
	case r.blanket.reason != "":
		return 0, &r.blanket
	case n == nil || !n.known:
		return 0, &unknownNode
	case r.fullPower && n.power.Profile() != model.ProfilePerformance:
		return 0, &notFullPower
	case r.policy == nil:
		return 0, nil
	}
	return r.policy.rank(n), nil
}

func (r *rules) admits(rank int) bool { return r.policy == nil || r.policy.Admits(rank, r.counts) }

// best returns the nodes of the best rank that has both quota and a node, and whether a pod there uses up quota.
// If the scheduler is preempting, the quota that a node's victims would free counts too.
func (r *rules) best(x *index, q *query, names []string) (passed []string, limited bool) {
	best := math.MaxInt
	for _, name := range names {
		rank, refused := r.judge(x.nodes[name])
		if refused != nil || rank > best || !r.admits(rank) && !r.admitsWithout(x, q.pod, rank, q.victims[name]) {
			continue
		}
		if rank < best {
			best, passed = rank, passed[:0]
		}
		passed = append(passed, name)
	}
	return passed, r.policy != nil && r.policy.Limited(best)
}

// explain says why each node is refused, when all are, and picks the reason that is likeliest to pass.
func (r *rules) explain(x *index, names []string) (extenderv1.FailedNodesMap, reason) {
	failed, byRank, seen := make(extenderv1.FailedNodesMap, len(names)), map[int]*refusal{}, map[reason]bool{}
	for _, name := range names {
		rank, refused := r.judge(x.nodes[name])
		if refused == nil {
			if byRank[rank] == nil {
				byRank[rank] = &refusal{reasonOutside, r.policy.Refusal(rank)}
				if r.policy.Limited(rank) {
					byRank[rank].reason = reasonFull
				}
			}
			refused = byRank[rank]
		}
		failed[name], seen[refused.reason] = refused.text, true
	}
	for _, why := range []reason{reasonUnavailable, reasonFull, reasonPower, reasonOutside} {
		if seen[why] {
			return failed, why
		}
	}
	return failed, r.blanket.reason
}
