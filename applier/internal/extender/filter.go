package extender

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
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

// nodeLag is how long a pod waits for the cache to learn of a node, which may be in its best unit.
const nodeLag = 500 * time.Millisecond

var (
	errNotLeading = errors.New("no replica leads yet")

	unknownNode  = refusal{reasonUnavailable, "node(s) are not known to Tare yet"}
	notFullPower = refusal{reasonPower, "node(s) are eco or draining, and the pod has " + model.KeyWorkloadClass + "=performance"}
)

// rules is what restricts one pod. It is valid while the index is locked.
type rules struct {
	fullPower bool
	// blanket refuses every node.
	blanket refusal
	// book is nil if no policy is followed.
	book   *book
	counts []int
}

func (e *extender) rules(q *query) rules {
	r := rules{fullPower: q.fullPower}
	if !q.governed {
		return r
	}
	books := e.index.governing(q.pod)
	if r.blanket = prefilter(books); r.blanket.reason == "" && len(books) == 1 {
		r.book, r.counts = books[0], books[0].occupancy.Around(q.pod)
	}
	return r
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
	case r.book == nil:
		return 0, nil
	}
	return r.book.Rank(n.labels), nil
}

func (r *rules) admits(rank int) bool { return r.book == nil || r.book.Admits(rank, r.counts) }

// best returns the nodes of the best rank that has both quota and a node, and whether a pod there uses up quota.
func (r *rules) best(x *index, names []string) (passed []string, limited bool) {
	best := math.MaxInt
	for _, name := range names {
		rank, refused := r.judge(x.nodes[name])
		if refused != nil || rank > best || !r.admits(rank) {
			continue
		}
		if rank < best {
			best, passed = rank, passed[:0]
		}
		passed = append(passed, name)
	}
	return passed, r.book != nil && r.book.Limited(best)
}

// explain says why each node is refused, when all are, and picks the reason that is likeliest to pass.
func (r *rules) explain(x *index, names []string) (extenderv1.FailedNodesMap, reason) {
	failed, byRank, seen := make(extenderv1.FailedNodesMap, len(names)), map[int]*refusal{}, map[reason]bool{}
	for _, name := range names {
		rank, refused := r.judge(x.nodes[name])
		if refused == nil {
			if byRank[rank] == nil {
				byRank[rank] = &refusal{reasonOutside, r.book.Refusal(rank)}
				if r.book.Limited(rank) {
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

// filter lists refused nodes only if it passes none: the scheduler has no other use for them.
// They are all unresolvable, as preemption looks only at the scheduler's own filters.
func (e *extender) filter(ctx context.Context, q *query) (*extenderv1.ExtenderFilterResult, error) {
	if q.governed && !e.leading.Load() {
		return nil, errNotLeading
	}
	if !q.governed && !q.fullPower || len(q.nodes) == 0 {
		e.waiting.remove(q.pod.UID)
		return &extenderv1.ExtenderFilterResult{NodeNames: &q.nodes}, nil
	}
	// A node that stays unknown is refused below.
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, nodeLag, true, func(context.Context) (bool, error) {
		return e.index.knows(q.nodes), nil
	})
	if q.governed {
		e.deciding.Lock()
		defer e.deciding.Unlock()
		// A request that the scheduler gave up on must not replace the reservation of a later one.
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !e.leading.Load() {
			return nil, errNotLeading
		}
		e.index.dropReservation(q.pod.UID)
	}

	e.index.RLock()
	r := e.rules(q)
	passed, limited := r.best(e.index, q.nodes)
	if len(passed) == 0 {
		failed, why := r.explain(e.index, q.nodes)
		outlook := e.outlook(q)
		e.index.RUnlock()
		return e.refuse(q, failed, why, outlook), nil
	}
	e.index.RUnlock()
	if limited {
		if err := e.reserve(ctx, q.pod, passed[0]); err != nil {
			return nil, err
		}
	}
	e.waiting.remove(q.pod.UID)
	return &extenderv1.ExtenderFilterResult{NodeNames: &passed}, nil
}

func (e *extender) reserve(ctx context.Context, pod *corev1.Pod, node string) error {
	if held := len(e.index.reservations()); held >= mostReservations {
		return fmt.Errorf("%d pods are waiting to be bound already", held)
	}
	e.index.setReservation(pod, e.reservation(pod, node))
	err := e.store(ctx)
	if err != nil {
		e.index.dropReservation(pod.UID)
	}
	return err
}

func (e *extender) refuse(q *query, failed extenderv1.FailedNodesMap, why reason, outlook string) *extenderv1.ExtenderFilterResult {
	e.metrics.refusals.WithLabelValues(string(why)).Inc()
	e.waiting.add(q.pod, why, outlook)
	return &extenderv1.ExtenderFilterResult{NodeNames: &[]string{}, FailedAndUnresolvableNodes: failed}
}

// unavailable refuses rather than fails: a scheduler for which the extender is ignorable would take a failure for consent.
func (e *extender) unavailable(q *query, cause error) *extenderv1.ExtenderFilterResult {
	failed, text := make(extenderv1.FailedNodesMap, len(q.nodes)), "node(s) refused for now, as Tare can't reserve a place: "+cause.Error()
	for _, name := range q.nodes {
		failed[name] = text
	}
	return e.refuse(q, failed, reasonUnavailable, "")
}
