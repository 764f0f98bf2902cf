// Package resize changes the requests and limits of running pods in place. It
// works a node at a time, because the pods of a node share one plan.
package resize

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

const (
	actionType  = "resize"
	nodesAtOnce = 4
)

type reconciler struct {
	*stage.Stage
	standing journal.Standing
	families families
	pacer    *pacer
	denials  podsize.Denials
}

// Setup reconciles a node when one of its pods changes, and every node on a new plan.
func Setup(_ context.Context, s *stage.Stage) error {
	nodeOf := func(pod *corev1.Pod) []reconcile.Request {
		if pod.Spec.NodeName == "" {
			return nil
		}
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: pod.Spec.NodeName}}}
	}
	r := &reconciler{Stage: s, families: families{cluster: s.Cluster}, pacer: newPacer(&s.Config.Applier.Canary)}
	return builder.ControllerManagedBy(s.Manager).Named(actionType).
		WithOptions(controller.Options{MaxConcurrentReconciles: nodesAtOnce}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
			r.families.touch(o.(*corev1.Pod))
			return nodeOf(o.(*corev1.Pod))
		})).
		WatchesRawSource(s.OnSettings(nodeOf)).
		WatchesRawSource(s.Plans.Nodes()).
		Complete(r)
}

// pod is a live pod in apply mode.
type pod struct {
	object  *corev1.Pod
	subject guard.Subject
	state   podsize.State
	// plan is nil if the latest run has none for it.
	plan *model.PodPlan
	// proposal is what is to be written.
	proposal *guard.Proposal
}

// pass is one reconciliation of one node.
type pass struct {
	*reconciler
	snapshot *plans.Snapshot
	now      time.Time
	// requested is what the node's pods reserve, in any mode.
	requested model.Resources

	actions []model.Action
	err     error
	// again is how soon something will be due that no event announces; 0 if nothing.
	again time.Duration
}

// Reconcile brings one node's pods toward their planned sizes.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if !r.Cluster.Synced() {
		// Another replica's hold or OOM kill may not be known yet.
		return reconcile.Result{RequeueAfter: min(r.Config.Applier.PollInterval, leastWait)}, nil
	}
	p := &pass{reconciler: r, snapshot: r.Plans.Latest(), now: r.Clock.Now()}
	pods, err := p.gather(ctx, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}

	var planned []*pod
	for _, pod := range pods {
		if !p.recover(ctx, pod) && !p.rollBack(ctx, pod) && p.propose(pod) {
			planned = append(planned, pod)
		}
	}
	dampen(planned)
	p.apply(ctx, planned)
	for _, pod := range pods {
		p.reportUnmet(pod)
	}

	r.Waits.Observe(actionType, request.Name, p.actions)
	r.Journal.Record(r.standing.News(request.Name, p.actions)...)
	if p.err != nil {
		return reconcile.Result{}, p.err
	}
	return reconcile.Result{RequeueAfter: p.again}, nil
}

func (p *pass) gather(ctx context.Context, node string) ([]*pod, error) {
	var pods []*pod
	for _, object := range p.Cluster.PodsOn(node) {
		subject, err := p.Cluster.Subject(ctx, object)
		if err != nil {
			return nil, err
		}
		if subject.Pod.Phase != model.Finished {
			p.requested = p.requested.Add(subject.Pod.Footprint(subject.Pod.Sizes()))
		}
		if subject.Mode() != model.ModeApply || !subject.Pod.Active() {
			continue
		}
		live := &pod{object: object, subject: subject, state: podsize.StateOf(object)}
		if plan := p.snapshot.Nodes[node].Pod(subject.Pod); plan != nil && plan.Mode == model.ModeApply {
			live.plan = plan
		}
		pods = append(pods, live)
	}
	return pods, nil
}

// write carries out a change, and reports whether it went through.
func (p *pass) write(ctx context.Context, w podsize.Write) bool {
	// A node's pass can outlast the start of a pause.
	if now, err := p.Cluster.Subject(ctx, w.Pod); err != nil || now.Paused() {
		p.err = errors.Join(p.err, err)
		return false
	}
	w.Denials = &p.denials
	actions, err := w.Do(ctx, p.Client())
	p.revisit(p.denials.Until(w.Pod.UID))
	if p.actions = append(p.actions, actions...); !optimistic.Overtaken(err) {
		p.err = errors.Join(p.err, err)
	}
	return err == nil
}

// revisit asks for another pass no later than the given time.
func (p *pass) revisit(at time.Time) {
	if wait := at.Sub(p.now); wait > 0 && (p.again == 0 || wait < p.again) {
		p.again = wait
	}
}
