package extender

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/loop"
)

const (
	// keyRetry is set on a pod and removed at once. The scheduler retries a pod that has changed.
	keyRetry  = "tare.sh/retry"
	wakeEvery = time.Second
	// mostWoken bounds the writes of one round.
	mostWoken = 25
)

// waiting is the pods that this replica has refused. The scheduler retries them after its own events, or 5 minutes,
// and knows nothing of a policy's change, a reservation's end or a new leader.
type waiting struct {
	mu   sync.Mutex
	pods map[types.UID]*waiter
}

type waiter struct {
	pod         *corev1.Pod
	reason      reason
	fingerprint string
	// attempt is the query's, if the filter refused the pod.
	attempt string
	// due is when to retry the pod even if nothing has changed; zero for never.
	due time.Time
}

func (w *waiting) add(refused *waiter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pods == nil {
		w.pods = map[types.UID]*waiter{}
	}
	w.pods[refused.pod.UID] = refused
}

func (w *waiting) remove(uid types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.pods, uid)
}

func (w *waiting) get(uid types.UID) *waiter {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pods[uid]
}

// done leaves a pod that has been refused again meanwhile.
func (w *waiting) done(old *waiter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pods[old.pod.UID] == old {
		delete(w.pods, old.pod.UID)
	}
}

func (w *waiting) all() map[types.UID]*waiter {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.pods)
}

// fingerprint sums up all that a refusal depends on and that the scheduler doesn't see, or may see first. The index must be locked.
func (c *Controller) fingerprint(q *query) string {
	var text strings.Builder
	if q.fullPower {
		fmt.Fprintln(&text, c.index.promotions)
	}
	if !q.governed {
		return text.String()
	}
	fmt.Fprintln(&text, q.paused, c.index.rivals(q.pod))
	for _, b := range c.index.governing(q.pod) {
		fmt.Fprintln(&text, b.revision, b.moves)
		counts := b.around(c.index, q.pod)
		for rank := range b.Units {
			fmt.Fprintln(&text, b.Admits(rank, counts))
		}
	}
	return text.String()
}

// wake has the scheduler retry the pods whose fingerprint has changed.
func (c *Controller) wake(ctx context.Context) error {
	loop.Repeat(ctx, c.Log, wakeEvery, "have waiting pods retried", func(ctx context.Context) (err error) {
		woken := 0
		for uid, w := range c.waiting.all() {
			q := &query{pod: w.pod}
			c.classify(ctx, q)
			c.index.RLock()
			o, changed := c.index.pods[uid], c.fingerprint(q) != w.fingerprint || !w.due.IsZero() && c.Clock.Now().After(w.due)
			placed := o != nil && o.node != "" && !c.index.reserved[uid].Nominated
			c.index.RUnlock()
			switch {
			case placed:
				c.waiting.done(w)
			// The patch also tells whether a pod that the cache lacks is gone.
			case woken < mostWoken && (changed || o == nil || w.reason == reasonUnavailable):
				woken++
				if failure := c.touch(ctx, w.pod); failure != nil {
					err = errors.Join(err, failure)
				} else {
					c.waiting.done(w)
				}
			}
		}
		return err
	})
	return nil
}

func (c *Controller) touch(ctx context.Context, pod *corev1.Pod) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiTimeout)
	defer cancel()
	for _, value := range []string{`"true"`, "null"} {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, keyRetry, value)
		if err := c.direct.Patch(ctx, pod.DeepCopy(), client.RawPatch(types.MergePatchType, patch)); apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}
