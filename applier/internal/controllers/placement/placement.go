// Package placement follows bound pods under their ResourcePolicies: it sets deletion costs,
// reports pods that stand where they should not, and writes each policy's status.
package placement

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/policies"
	"github.com/tare-k8s/tare/applier/internal/stage"
)

const (
	// The delays gather a burst of pods into one pass over their namespace.
	costDelay   = 100 * time.Millisecond
	statusDelay = time.Second
	// longestRetry bounds the back-off after a failed write.
	longestRetry = 30 * time.Second
	// workers keeps one large namespace from holding up the rest.
	workers = 4
)

type reconciler struct {
	*stage.Stage
	policies  *policies.Watch
	standing  journal.Standing
	misplaced *prometheus.GaugeVec
}

// Setup reconciles a namespace at a time, since its pods share limits. Switched off, it only cleans up.
func Setup(_ context.Context, s *stage.Stage) error {
	r := &reconciler{Stage: s, misplaced: promauto.With(s.Metrics).NewGaugeVec(prometheus.GaugeOpts{
		Name: "tare_applier_misplaced_pods", Help: "Bound pods that the extender would have refused their node.",
	}, []string{"namespace", "code"})}
	costs, statuses := &trigger{reconciler: r, delay: costDelay}, &trigger{reconciler: r, delay: statusDelay}
	r.policies = policies.New(s, func(namespace string) { costs.add(namespace); statuses.add(namespace) })
	return errors.Join(s.Manager.Add(r.policies), r.run(typeCost, costs, r.markPods), r.run("policy-status", statuses, r.writeStatuses))
}

func (r *reconciler) run(name string, on *trigger, pass func(context.Context, *survey) error) error {
	return builder.ControllerManagedBy(r.Manager).Named(name).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](on.delay, longestRetry),
		}).
		WatchesRawSource(on).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			entries, known := r.policies.In(request.Name)
			if !known || !r.Cluster.Synced() {
				return reconcile.Result{RequeueAfter: time.Second}, nil
			}
			var pods corev1.PodList
			if err := r.Client().List(ctx, &pods, client.InNamespace(request.Name)); err != nil {
				return reconcile.Result{}, err
			}
			err := pass(ctx, newSurvey(request.Name, entries, pods.Items, r.nodeLabels(ctx), r.Config))
			if errors.Is(err, errOvertaken) {
				return reconcile.Result{RequeueAfter: on.delay}, nil
			}
			return reconcile.Result{}, err
		}))
}

// errOvertaken ends a pass that worked from an object that has changed since.
var errOvertaken = errors.New("the cache is behind")

func (r *reconciler) nodeLabels(ctx context.Context) func(string) (map[string]string, bool) {
	return func(name string) (map[string]string, bool) {
		var node corev1.Node
		err := r.Client().Get(ctx, client.ObjectKey{Name: name}, &node)
		return node.Labels, err == nil
	}
}

func sameMeta(a, b client.Object) bool {
	return maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations())
}
