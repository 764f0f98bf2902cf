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
		if err := c.mayDecide(ctx); err != nil {
			return nil, err
		}
	}

	c.index.RLock()
	r, nominated := c.rules(q), c.index.reserved[q.pod.UID].Nominated
	c.noteSample(q, r.policy)
	passed, limited := r.best(c.index, q, q.nodes)
	if len(passed) == 0 {
		failed, why := r.explain(c.index, q.nodes)
		fingerprint, contests := c.fingerprint(q), r.contests(c.index, q, q.nodes)
		c.index.RUnlock()
		if !nominated {
			c.index.dropReservation(q.pod.UID)
		}
		won, _, err := c.takePlace(ctx, q, contests)
		if err != nil {
			return nil, err
		}
		w := &waiter{pod: q.pod, reason: why, fingerprint: fingerprint, attempt: q.attempt}
		if won == nil && len(contests) > 0 {
			// No event tells that a disruption budget has room again.
			w.due = c.Clock.Now().Add(c.Config.Applier.PollInterval)
		}
		return c.refuse(w, failed), nil
	}
	c.index.RUnlock()
	if !limited {
		c.index.dropReservation(q.pod.UID)
	} else if err := c.reserve(ctx, q.pod, c.reservation(q.pod, passed[0])); err != nil {
		return nil, err
	}
	c.waiting.remove(q.pod.UID)
	return &extenderv1.ExtenderFilterResult{NodeNames: &passed}, nil
}

// mayDecide needs deciding to be held.
func (c *Controller) mayDecide(ctx context.Context) error {
	if !c.leading.Load() {
		return errNotLeading
	}
	// A request that the scheduler gave up on must not replace the reservation of a later one.
	return ctx.Err()
}

func (c *Controller) refuse(w *waiter, failed extenderv1.FailedNodesMap) *extenderv1.ExtenderFilterResult {
	c.metrics.refusals.WithLabelValues(string(w.reason)).Inc()
	c.waiting.add(w)
	return &extenderv1.ExtenderFilterResult{NodeNames: &[]string{}, FailedAndUnresolvableNodes: failed}
}

// unavailable refuses rather than fails: a scheduler for which the extender is ignorable would take a failure for consent.
func (c *Controller) unavailable(q *query, cause error) *extenderv1.ExtenderFilterResult {
	failed, text := make(extenderv1.FailedNodesMap, len(q.nodes)), "node(s) refused for now, as Tare can't reserve a place: "+cause.Error()
	for _, name := range q.nodes {
		failed[name] = text
	}
	return c.refuse(&waiter{pod: q.pod, reason: reasonUnavailable, attempt: q.attempt}, failed)
}
