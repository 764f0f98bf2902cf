// Package stage holds what every reconciler of the applier works with.
// Each has a function Setup that takes a Stage and adds itself to its manager.
package stage

import (
	"context"
	"errors"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tare-k8s/tare/applier/internal/grace"
	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/internal/config"
)

// Stage is shared by the reconcilers.
type Stage struct {
	Manager manager.Manager
	Grace   *grace.Period
	Config  *config.Config
	// Namespace is Tare's own.
	Namespace string
	Cluster   *live.Cluster
	Plans     *plans.Poller
	Journal   *journal.Journal
	Waits     *journal.Waits
	Clock     clock.Clock
	Log       *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
	// Checks are further conditions of readiness, which a Setup may add to.
	Checks []func() error
}

// Client reads from the cache, whose objects must be copied before a change, and writes to the API server.
func (s *Stage) Client() client.Client { return s.Manager.GetClient() }

// Ready says why the replica can't serve yet.
func (s *Stage) Ready() error {
	if !s.Cluster.Synced() {
		return errors.New("still reading the cluster")
	}
	for _, check := range s.Checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// OnSettings is a controller's source of requests for the pods that a change of a namespace's
// mode or pause marker bears on. request maps a pod to its requests, if any.
func (s *Stage) OnSettings(request func(*corev1.Pod) []reconcile.Request) source.Source {
	return source.Kind[client.Object](s.Manager.GetCache(), &corev1.Namespace{},
		handler.EnqueueRequestsFromMapFunc(func(_ context.Context, namespace client.Object) (requests []reconcile.Request) {
			for pod := range s.PodsUnder(namespace.GetName()) {
				requests = append(requests, request(pod)...)
			}
			return requests
		}),
		predicate.Or[client.Object](predicate.AnnotationChangedPredicate{}, predicate.LabelChangedPredicate{}))
}
