package extender

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/live"
)

const (
	tidyEvery = 500 * time.Millisecond
	// apiTimeout keeps a write within the scheduler's 5 s.
	apiTimeout = 3 * time.Second
	// takeOverTimeout allows for listing the pods of a large cluster.
	takeOverTimeout = 2 * time.Minute
)

// lead keeps the ledger while this replica holds the Lease.
func (e *extender) lead(ctx context.Context) error {
	defer e.leading.Store(false)
	e.repeat(ctx, tidyEvery, "keep its reservations", func(ctx context.Context) error {
		switch {
		case !e.synced.Load():
			return nil
		case !e.leading.Load():
			return e.takeOver(ctx)
		}
		return e.tidy(ctx)
	})
	return nil
}

// takeOver makes the counts complete, however stale the cache. Once the ledger is claimed, each pod that an
// earlier leader passed is either in it, or is bound in a list made afterwards. Both count as reserved until the cache shows them bound.
func (e *extender) takeOver(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, takeOverTimeout)
	defer cancel()
	reserved, err := e.claim(ctx)
	if err != nil {
		return err
	}
	namespaces := map[string]bool{}
	for _, r := range reserved {
		namespaces[r.Namespace] = true
	}
	e.index.RLock()
	for namespace := range e.index.books {
		namespaces[namespace] = true
	}
	e.index.RUnlock()
	for namespace := range namespaces {
		pods, err := live.ListPods(ctx, e.direct, client.InNamespace(namespace))
		if err != nil {
			return fmt.Errorf("list the pods of namespace %s: %w", namespace, err)
		}
		for _, pod := range pods {
			e.adopt(pod, reserved)
		}
	}
	e.leading.Store(true)
	e.log.Info("the extender leads", "address", e.ledger.self, "reservations", len(e.index.reservations()))
	return nil
}

func (e *extender) claim(ctx context.Context) (map[types.UID]reservation, error) {
	e.deciding.Lock()
	defer e.deciding.Unlock()
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	reserved, mangled, err := e.ledger.claim(ctx, e.index.reservations())
	if mangled != nil {
		e.log.Warn("the extender's stored reservations are unreadable, and are dropped", "error", mangled)
	}
	return reserved, err
}

func (e *extender) adopt(pod *corev1.Pod, reserved map[types.UID]reservation) {
	r, held := reserved[pod.UID]
	switch {
	case pod.Spec.NodeName != "" && (held || e.index.governed(pod)):
		e.index.setReservation(pod, e.reservation(pod, pod.Spec.NodeName))
	case held:
		e.index.setReservation(pod, r)
	case pod.Spec.NodeName == "" && e.index.governed(pod):
		// The last leader may have refused it, for a reason that has passed.
		e.waiting.add(pod, reasonUnavailable, "")
	}
}
