// Package taint keeps new pods off overloaded nodes with a NoSchedule taint.
// It fails open: without a fresh load to justify it, the taint goes.
package taint

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

type reconciler struct {
	*stage.Stage
	standing journal.Standing
	started  time.Time
}

// Setup reconciles all nodes together, since they share one limit. Switched off, it only removes.
func Setup(_ context.Context, s *stage.Stage) error {
	r := &reconciler{Stage: s, started: s.Clock.Now()}
	return s.Poll(typeAdd, r.reconcile)
}

func (r *reconciler) reconcile(ctx context.Context) error {
	nodes, changes, err := r.survey(ctx, r.Client())
	if slices.ContainsFunc(changes, func(c change) bool { return c.tainted && !c.why.Skip }) {
		// The cache may not show the last addition yet, and the limit would be passed.
		nodes, changes, err = r.survey(ctx, r.Manager.GetAPIReader())
	}
	if err != nil {
		return err
	}
	var actions []model.Action
	defer func() { r.Journal.Record(r.standing.News(typeAdd, actions)...) }()
	for _, c := range changes {
		node := nodes[c.node]
		if c.why.Skip {
			actions = append(actions, about(node, c.tainted, model.OutcomeSkipped, c.why))
			continue
		}
		// An addition may be counting on a removal that failed.
		if c.tainted && err != nil || r.Cluster.Paused(ctx) {
			continue
		}
		failure := set(ctx, r.Client(), node, c.tainted)
		switch {
		case failure == nil:
			actions = append(actions, about(node, c.tainted, model.OutcomeApplied, c.why))
			continue
		case !optimistic.Overtaken(failure):
			actions = append(actions, about(node, c.tainted, model.OutcomeFailed, model.Note{Code: model.CodeAPIError, Text: failure.Error()}))
		}
		err = failure
	}
	if optimistic.Overtaken(err) {
		return nil
	}
	return err
}

// survey reads the nodes and decides what is to change.
func (r *reconciler) survey(ctx context.Context, from client.Reader) (map[string]*corev1.Node, []change, error) {
	// In this order, a first read that ends in between can't look like an empty database.
	reachable, snapshot := r.Plans.Reachable(), r.Plans.Latest()
	// Taken before the plan's age is, so that a plan that expires in between is not blamed on its load.
	now := r.Clock.Now()
	var void model.Note
	switch {
	case !r.Config.Applier.LoadTaint.Enabled:
		void = model.Note{Code: model.CodeTaintOff, Text: "the load taint is switched off"}
	case snapshot.Run == 0 && !reachable && r.Clock.Since(r.started) <= r.Config.Applier.MaxPlanAge:
		// The plan that the last leader acted on may still be fresh.
		return nil, nil, nil
	case !r.Plans.Fresh(snapshot):
		void = model.Note{Code: model.CodeStalePlan, Text: "the latest plan is too old to justify the taint"}
	}
	var list corev1.NodeList
	if err := from.List(ctx, &list); err != nil {
		return nil, nil, err
	}
	objects, nodes := make(map[string]*corev1.Node, len(list.Items)), make([]node, len(list.Items))
	for i := range list.Items {
		object := &list.Items[i]
		n := node{name: object.Name, tainted: has(object), open: open(object), void: void}
		if void == (model.Note{}) {
			n.load, n.void = measured(snapshot.Nodes[n.name].NodePlan, now, r.Config.Sizing.StaleAfter)
		}
		objects[n.name], nodes[i] = object, n
	}
	return objects, decide(nodes, r.Config.Applier.LoadTaint.MaxPercent), nil
}

func open(node *corev1.Node) bool {
	return kube.Schedulable(node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return !ours(t) && t.Effect != corev1.TaintEffectPreferNoSchedule
	})
}
