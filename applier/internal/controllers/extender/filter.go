package extender

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// nodeLag is how long a pod waits for the cache to learn of a node, which may be in its best unit.
const nodeLag = 500 * time.Millisecond

var errNotLeading = errors.New("no replica leads yet")

// filter lists refused nodes only if it passes none: the scheduler has no other use for them.
// They are all unresolvable, as preemption looks only at the scheduler's own filters.
func (c *Controller) filter(ctx context.Context, q *query) (*extenderv1.ExtenderFilterResult, error) {
	if q.governed && !c.leading.Load() {
		return nil, errNotLeading
	}
	if !q.governed && !q.fullPower || len(q.nodes) == 0 {
		c.waiting.remove(q.pod.UID)
		return &extenderv1.ExtenderFilterResult{NodeNames: &q.nodes}, nil
	}
	// A node that stays unknown is refused below.
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, nodeLag, true, func(context.Context) (bool, error) {
		return c.index.knows(q.nodes), nil
	})
	if q.governed {
		c.deciding.Lock()
		defer c.deciding.Unlock()
		// A request that the scheduler gave up on must not replace the reservation of a later one.
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !c.leading.Load() {
			return nil, errNotLeading
		}
		c.index.dropReservation(q.pod.UID)
	}

	c.index.RLock()
	r := c.rules(q)
	passed, limited := r.best(c.index, q.nodes)
	if len(passed) == 0 {
		failed, why := r.explain(c.index, q.nodes)
		fingerprint := c.fingerprint(q)
		c.index.RUnlock()
		return c.refuse(q, failed, why, fingerprint), nil
	}
	c.index.RUnlock()
	if limited {
		if err := c.reserve(ctx, q.pod, passed[0]); err != nil {
			return nil, err
		}
	}
	c.waiting.remove(q.pod.UID)
	return &extenderv1.ExtenderFilterResult{NodeNames: &passed}, nil
}

func (c *Controller) refuse(q *query, failed extenderv1.FailedNodesMap, why reason, fingerprint string) *extenderv1.ExtenderFilterResult {
	c.metrics.refusals.WithLabelValues(string(why)).Inc()
	c.waiting.add(q.pod, why, fingerprint)
	return &extenderv1.ExtenderFilterResult{NodeNames: &[]string{}, FailedAndUnresolvableNodes: failed}
}

// unavailable refuses rather than fails: a scheduler for which the extender is ignorable would take a failure for consent.
func (c *Controller) unavailable(q *query, cause error) *extenderv1.ExtenderFilterResult {
	failed, text := make(extenderv1.FailedNodesMap, len(q.nodes)), "node(s) refused for now, as Tare can't reserve a place: "+cause.Error()
	for _, name := range q.nodes {
		failed[name] = text
	}
	return c.refuse(q, failed, reasonUnavailable, "")
}
