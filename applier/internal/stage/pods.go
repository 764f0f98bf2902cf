package stage

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// PodReconciler is a controller that works on one pod at a time.
type PodReconciler struct {
	Name string
	// Concerns picks, cheaply, the pods to look at.
	Concerns func(*corev1.Pod) bool
	// Reconcile gets the cache's own pod, and returns what it did and declined to do.
	Reconcile func(ctx context.Context, pod *corev1.Pod, subject guard.Subject) ([]model.Action, error)
	// Again is how often a pod is looked at while it is of concern, for changes that no pod event shows.
	Again time.Duration
	// Due, if set, takes the place of looking at each pod again: it is called that often, and picks those that need it.
	Due func(context.Context) []*corev1.Pod
}

// AddPodReconciler runs r while this replica leads.
func (s *Stage) AddPodReconciler(r PodReconciler) error {
	var standing journal.Standing
	requests := func(pod *corev1.Pod) []reconcile.Request {
		if !r.Concerns(pod) {
			return nil
		}
		return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(pod)}}
	}
	return builder.ControllerManagedBy(s.Manager).Named(r.Name).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
			return requests(o.(*corev1.Pod))
		})).
		WatchesRawSource(s.OnSettings(requests)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			if r.Due != nil {
				go wait.UntilWithContext(ctx, func(ctx context.Context) {
					for _, pod := range r.Due(ctx) {
						queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(pod)})
					}
				}, r.Again)
			}
			return nil
		})).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			var pod corev1.Pod
			if err := s.Client().Get(ctx, request.NamespacedName, &pod); err != nil || !r.Concerns(&pod) {
				standing.News(request.String(), nil)
				s.Waits.Observe(r.Name, request.String(), nil)
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}
			subject, err := s.Cluster.Subject(ctx, &pod)
			if err != nil {
				return reconcile.Result{}, err
			}
			actions, err := r.Reconcile(ctx, &pod, subject)
			if optimistic.Overtaken(err) {
				return reconcile.Result{}, nil
			}
			// Only a later pass can end a wait.
			waits := s.Waits.Observe(r.Name, request.String(), actions)
			if s.Journal.Record(standing.News(request.String(), actions)...); err != nil || r.Due != nil && !waits {
				return reconcile.Result{}, err
			}
			return reconcile.Result{RequeueAfter: r.Again}, nil
		}))
}
