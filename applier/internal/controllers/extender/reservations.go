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

// cacheLag is how long the informer may lack a pod before the API server is asked whether it exists.
const cacheLag = 2 * time.Second

func (c *Controller) reservation(pod *corev1.Pod, node string) reservationV1 {
	return reservationV1{Namespace: pod.Namespace, Pod: pod.Name, Node: node, At: c.Clock.Now().Unix()}
}

func (c *Controller) reserve(ctx context.Context, pod *corev1.Pod, node string) error {
	if held := len(c.index.reservations()); held >= mostReservations {
		return fmt.Errorf("%d pods are waiting to be bound already", held)
	}
	c.index.setReservation(pod, c.reservation(pod, node))
	err := c.store(ctx)
	if err != nil {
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
	c.index.RLock()
	o := c.index.pods[uid]
	c.index.RUnlock()
	age := c.Clock.Since(time.Unix(r.At, 0))
	expired := age > c.Config.Placement.Extender.BindTimeout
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
