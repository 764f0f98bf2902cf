// Package resize changes the requests and limits of running pods in place. It
// works a node at a time, because the pods of a node share one plan.
package resize

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
)

const actionType = "resize"

// Reconciler takes a node's name as its request.
type Reconciler struct {
	Client  client.Client
	Cluster *live.Cluster
	Plans   *plans.Poller
	Journal *journal.Journal

	mu       sync.Mutex
	standing map[string]*journal.Standing
}

// pod is a live pod with what is proposed for it.
type pod struct {
	object *corev1.Pod
	*guard.Proposal
}

// Reconcile brings one node's pods to their planned sizes.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	objects, err := r.Cluster.PodsOn(ctx, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	snapshot := r.Plans.Latest()
	var pods []pod
	for i := range objects {
		subject, err := r.Cluster.Subject(ctx, &objects[i])
		if err != nil {
			return reconcile.Result{}, err
		}
		plan := snapshot.Nodes[request.Name].Pod(subject.Pod)
		if plan != nil && plan.Mode == model.ModeApply && subject.Mode() == model.ModeApply && subject.Pod.Active() {
			pods = append(pods, pod{&objects[i], propose(subject, plan, r.Plans.Fresh(snapshot))})
		}
	}
	dampen(pods)

	var actions []model.Action
	var failures error
	for _, p := range inOrder(pods) {
		actions = append(actions, skips(p.Proposal)...)
		written, err := r.write(ctx, p)
		actions, failures = append(actions, written...), errors.Join(failures, err)
	}
	r.Journal.Record(r.standingOf(request.Name, len(objects) == 0).News(actions)...)
	return reconcile.Result{}, failures
}

func (r *Reconciler) standingOf(node string, forget bool) *journal.Standing {
	r.mu.Lock()
	defer r.mu.Unlock()
	if forget {
		delete(r.standing, node)
		return &journal.Standing{}
	}
	if r.standing == nil {
		r.standing = map[string]*journal.Standing{}
	}
	if r.standing[node] == nil {
		r.standing[node] = &journal.Standing{}
	}
	return r.standing[node]
}

func skips(p *guard.Proposal) []model.Action {
	var actions []model.Action
	for _, c := range p.Containers {
		for _, note := range c.Notes {
			if note.Skip {
				action := journal.About(p.Pod, c.Name, actionType, model.OutcomeSkipped, note)
				action.Before = journal.Values(c.From)
				actions = append(actions, action)
			}
		}
	}
	return actions
}
