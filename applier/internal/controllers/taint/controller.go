// Package taint keeps new pods off overloaded nodes with a NoSchedule taint.
// It fails open: without a fresh load to justify it, the taint goes.
package taint

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

// Controller adds and removes the load taint. Switched off, it only removes.
type Controller struct {
	Client    client.Client
	APIReader client.Reader
	Cluster   *live.Cluster
	Plans     *plans.Poller
	Journal   *journal.Journal
	Config    *config.Config
	Clock     clock.PassiveClock

	started time.Time
}

// Register polls, since no event says that a plan has aged.
func (c *Controller) Register(_ context.Context, m *loop.Manager) error {
	c.started = c.Clock.Now()
	return m.AddLoop(&loop.Loop{Name: typeAdd, Reconcile: c.Reconcile})
}

// Reconcile looks at all nodes together, since they share one limit.
func (c *Controller) Reconcile(ctx context.Context, _ loop.Key) (time.Duration, error) {
	nodes, changes, err := c.survey(ctx, c.Client)
	if slices.ContainsFunc(changes, func(next change) bool { return next.tainted && !next.why.Skip }) {
		// The cache may not show the last addition yet, and the limit would be passed.
		nodes, changes, err = c.survey(ctx, c.APIReader)
	}
	if err != nil {
		return c.Config.Applier.PollInterval, err
	}
	var actions []model.Action
	for _, next := range changes {
		node := nodes[next.node]
		if next.why.Skip {
			actions = append(actions, about(node, next.tainted, model.OutcomeSkipped, next.why))
			continue
		}
		// An addition may be counting on a removal that failed.
		if next.tainted && err != nil || c.Cluster.Paused(ctx) {
			continue
		}
		failure := set(ctx, c.Client, node, next.tainted)
		switch {
		case failure == nil:
			actions = append(actions, about(node, next.tainted, model.OutcomeApplied, next.why))
			continue
		case !optimistic.Overtaken(failure):
			actions = append(actions, about(node, next.tainted, model.OutcomeFailed, journal.APIError(failure)))
		}
		err = failure
	}
	c.Journal.RecordPass(journal.Pass{Loop: typeAdd}, actions...)
	return c.Config.Applier.PollInterval, optimistic.IgnoreOvertaken(err)
}

// survey reads the nodes and decides what is to change.
func (c *Controller) survey(ctx context.Context, from client.Reader) (map[string]*corev1.Node, []change, error) {
	// In this order, a first read that ends in between can't look like an empty database.
	reachable, snapshot := c.Plans.Reachable(), c.Plans.Latest()
	// Taken before the plan's age is, so that a plan that expires in between is not blamed on its load.
	now := c.Clock.Now()
	var noLoad model.Note
	switch {
	case !c.Config.Applier.LoadTaint.Enabled:
		noLoad = model.Note{Code: model.CodeTaintOff, Text: "the load taint is switched off"}
	case snapshot.Run == 0 && !reachable && c.Clock.Since(c.started) <= c.Config.Applier.MaxPlanAge:
		// The plan that the last leader acted on may still be fresh.
		return nil, nil, nil
	case !c.Plans.Fresh(snapshot):
		noLoad = model.Note{Code: model.CodeStalePlan, Text: "the latest plan is too old to justify the taint"}
	}
	var list corev1.NodeList
	if err := from.List(ctx, &list); err != nil {
		return nil, nil, err
	}
	objects, nodes := make(map[string]*corev1.Node, len(list.Items)), make([]node, len(list.Items))
	for i := range list.Items {
		object := &list.Items[i]
		n := node{name: object.Name, tainted: has(object), open: open(object), noLoad: noLoad}
		if noLoad == (model.Note{}) {
			n.load, n.noLoad = measured(snapshot.Nodes[n.name].NodePlan, now, c.Config.Sizing.StaleAfter)
		}
		objects[n.name], nodes[i] = object, n
	}
	return objects, decide(nodes, c.Config.Applier.LoadTaint.MaxPercent), nil
}

func open(node *corev1.Node) bool {
	return fit.Schedulable(node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return !ours(t) && t.Effect != corev1.TaintEffectPreferNoSchedule
	})
}
