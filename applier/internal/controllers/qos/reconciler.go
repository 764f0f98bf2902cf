// Package qos gives pods the levels of the time-based policies in a ConfigMap, and their own ones back.
// A pod's level follows from the policies, the time and its annotations, so a missed moment costs nothing.
package qos

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/qos"
)

// A window's edge may touch thousands of pods. Their writes have a budget of their own, so that no resize waits behind them.
const (
	writesPerSecond = 200
	writers         = 8
	writeTimeout    = 15 * time.Second
)

type reconciler struct {
	*stage.Stage
	writer client.Writer
	// policies is nil until the ConfigMap has been read.
	policies atomic.Pointer[qos.Config]
	// due carries the pods that a sweep found to need a change.
	due      chan event.GenericEvent
	standing journal.Standing
	denied   sync.Once
}

// Setup fails if Tare may not read the ConfigMap. Switched off, it reads none, and only restores.
func Setup(ctx context.Context, s *stage.Stage) error {
	r := &reconciler{Stage: s, due: make(chan event.GenericEvent)}
	access := rest.CopyConfig(s.Manager.GetConfig())
	access.QPS, access.Burst, access.RateLimiter = writesPerSecond, writesPerSecond, nil
	writer, err := client.NewWithWatch(access, client.Options{HTTPClient: s.Manager.GetHTTPClient(), Mapper: s.Manager.GetRESTMapper()})
	if err != nil {
		return err
	}
	r.writer = s.Grace.Client(writer)
	if !s.Config.QoS.Enabled {
		r.policies.Store(&qos.Config{})
	} else if err := setupSchedule(ctx, r); err != nil {
		return err
	}
	requests := func(ctx context.Context, pod client.Object) []reconcile.Request {
		if !r.plan(ctx, pod.(*corev1.Pod)).needed() {
			return nil
		}
		return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(pod)}}
	}
	return builder.ControllerManagedBy(s.Manager).Named(typeLevel).
		WithOptions(controller.Options{MaxConcurrentReconciles: writers}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(requests)).
		WatchesRawSource(s.OnSettings(func(pod *corev1.Pod) []reconcile.Request { return requests(context.Background(), pod) })).
		WatchesRawSource(source.Channel(r.due, &handler.EnqueueRequestForObject{})).
		Complete(r)
}

// plan reads only the cache.
func (r *reconciler) plan(ctx context.Context, pod *corev1.Pod) change {
	policies, from := r.policies.Load(), qos.StateOf(pod.Annotations)
	// Switched off, Tare leaves alone an original that something else recorded.
	if policies == nil || !kube.Active(pod) && !from.Borrowed || !r.Config.QoS.Enabled && from.Mark == (qos.Mark{}) {
		return change{from, from}
	}
	var nodeLabels labels.Labels
	if policies.ByNode() && pod.Spec.NodeName != "" {
		var node corev1.Node
		if r.Client().Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node) == nil {
			nodeLabels = labels.Set(node.Labels)
		}
	}
	return change{from, from.Under(policies.Match(pod.Labels, nodeLabels, r.Clock.Now()), r.Config.QoS.Numbers)}
}

// Reconcile returns no error from a write, since the back-off would grow to many minutes.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var pod corev1.Pod
	var next change
	err := r.Client().Get(ctx, request.NamespacedName, &pod)
	if err == nil {
		next = r.plan(ctx, &pod)
	}
	if !next.needed() || r.Paused(ctx, pod.Namespace) {
		r.standing.News(request.String(), nil)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	writing, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	released := model.CodeQoSExpired
	if !r.Config.QoS.Enabled {
		released = model.CodeQoSOff
	}
	switch err = next.write(writing, r.writer, &pod); {
	case optimistic.Overtaken(err):
		// The newer version's event brings the pod back here.
		return reconcile.Result{}, nil
	case apierrors.IsForbidden(err) && !r.Config.QoS.Enabled:
		r.denied.Do(func() {
			r.Log.Warn("time-based QoS is off, but Tare may not restore the levels that it set: allow it to patch pods, or run `tare revert`", "error", err)
		})
		return reconcile.Result{}, nil
	}
	r.Journal.Record(r.standing.News(request.String(), []model.Action{next.action(r.named(writing, &pod), released, err)})...)
	if err != nil {
		return reconcile.Result{RequeueAfter: qos.DefaultCheckInterval}, nil
	}
	return reconcile.Result{}, nil
}

// named is the pod with its workload, as far as that can be found: a level doesn't depend on it.
func (r *reconciler) named(ctx context.Context, pod *corev1.Pod) *model.Pod {
	if subject, _ := r.Cluster.Subject(ctx, pod); subject.Pod != nil {
		return subject.Pod
	}
	return new(kube.Pod(pod, nil, nil))
}
