package extender

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/optimistic"
)

const (
	// cacheLag is how long the informer may lack a pod before the API server is asked whether it exists.
	cacheLag = 2 * time.Second
	// nominationTimeout is how long a nominated pod keeps its place once it has nothing to wait for. Half of it covers the scheduler's back-off.
	nominationTimeout = time.Minute
)

func (c *Controller) reservation(pod *corev1.Pod, node string) reservationV1 {
	return reservationV1{Namespace: pod.Namespace, Pod: pod.Name, Node: node, At: c.Clock.Now().Unix()}
}

func (c *Controller) nomination(pod *corev1.Pod, node string) reservationV1 {
	r := c.reservation(pod, node)
	r.Nominated = true
	return r
}

// reserve replaces a pod's reservation. After a failure, a pod that was nominated still is.
func (c *Controller) reserve(ctx context.Context, pod *corev1.Pod, r reservationV1) error {
	all := c.index.reservations()
	before, held := all[pod.UID]
	if !held && len(all) >= mostReservations {
		return fmt.Errorf("%d pods are waiting to be bound already", len(all))
	}
	c.index.setReservation(pod, r)
	err := c.store(ctx)
	if err != nil && before.Nominated {
		c.index.setReservation(pod, before)
	} else if err != nil {
		c.index.dropReservation(pod.UID)
	}
	return err
}

// tidy ends the reservations that no event will, and stores the rest.
func (c *Controller) tidy(ctx context.Context) (err error) {
	for uid, r := range c.index.reservations() {
		err = errors.Join(err, c.review(ctx, uid, r))
	}
	c.deciding.Lock()
	defer c.deciding.Unlock()
	if maps.Equal(c.index.reservations(), c.ledger.stored) {
		return err
	}
	return errors.Join(err, c.store(ctx))
}

// review asks the API server, as the cache may lack the very binding that was waited for.
func (c *Controller) review(ctx context.Context, uid types.UID, r reservationV1) error {
	age, timeout := c.Clock.Since(time.Unix(r.At, 0)), c.Config.Placement.Extender.BindTimeout
	if r.Nominated {
		if timeout = nominationTimeout; age > timeout/2 && c.renew(uid, r) {
			return nil
		}
	}
	c.index.RLock()
	o, expired := c.index.pods[uid], age > timeout
	c.index.RUnlock()
	if o == nil || !expired && (o.cached || age < cacheLag) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Pod}}
	if err := c.direct.Get(ctx, client.ObjectKeyFromObject(&pod), &pod); client.IgnoreNotFound(err) != nil {
		return err
	}
	c.deciding.Lock()
	defer c.deciding.Unlock()
	renewed := c.index.reservations()[uid] != r
	if !renewed && (pod.UID != uid || expired && pod.Spec.NodeName == "") {
		c.index.dropReservation(uid)
		c.metrics.abandoned.Inc()
	}
	return nil
}

// renew extends a nomination while the pod waits for others to leave, however long their grace period.
func (c *Controller) renew(uid types.UID, r reservationV1) bool {
	c.deciding.Lock()
	defer c.deciding.Unlock()
	c.index.RLock()
	o, waits := c.index.pods[uid], false
	if c.index.reserved[uid].reservationV1 == r && o.cached && o.pod.DeletionTimestamp == nil {
		own := c.rules(&query{pod: o.pod, governed: true})
		waits = o.pod.Status.NominatedNodeName != "" || own.awaitsPlace(c.index, o.pod)
	}
	c.index.RUnlock()
	if waits {
		c.index.setReservation(o.pod, c.nomination(o.pod, r.Node))
	}
	return waits
}

// store needs deciding to be held. If someone else has written, this replica takes over afresh.
func (c *Controller) store(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiTimeout)
	defer cancel()
	err := c.ledger.write(ctx, c.index.reservations())
	if optimistic.Overtaken(err) {
		c.leading.Store(false)
	}
	return err
}
