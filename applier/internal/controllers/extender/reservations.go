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

func (e *extender) reservation(pod *corev1.Pod, node string) reservation {
	return reservation{Namespace: pod.Namespace, Pod: pod.Name, Node: node, At: e.clock.Now().Unix()}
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

// tidy ends the reservations that no event will, and stores the rest.
func (e *extender) tidy(ctx context.Context) (err error) {
	for uid, r := range e.index.reservations() {
		err = errors.Join(err, e.review(ctx, uid, r))
	}
	e.deciding.Lock()
	defer e.deciding.Unlock()
	if maps.Equal(e.index.reservations(), e.ledger.stored) {
		return err
	}
	return errors.Join(err, e.store(ctx))
}

// review asks the API server, as the cache may lack the very binding that was waited for.
func (e *extender) review(ctx context.Context, uid types.UID, r reservation) error {
	e.index.RLock()
	o := e.index.pods[uid]
	e.index.RUnlock()
	age := e.clock.Since(time.Unix(r.At, 0))
	expired := age > e.config.Placement.Extender.BindTimeout
	if o == nil || !expired && (o.cached || age < cacheLag) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Pod}}
	if err := e.direct.Get(ctx, client.ObjectKeyFromObject(&pod), &pod); client.IgnoreNotFound(err) != nil {
		return err
	}
	e.deciding.Lock()
	defer e.deciding.Unlock()
	renewed := e.index.reservations()[uid] != r
	if !renewed && (pod.UID != uid || expired && pod.Spec.NodeName == "") {
		e.index.dropReservation(uid)
		e.metrics.abandoned.Inc()
	}
	return nil
}

// store needs deciding to be held. If someone else has written, this replica takes over afresh.
func (e *extender) store(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiTimeout)
	defer cancel()
	err := e.ledger.write(ctx, e.index.reservations())
	if optimistic.Overtaken(err) {
		e.leading.Store(false)
	}
	return err
}
