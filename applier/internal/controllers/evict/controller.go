// Package evict moves pods off nodes that don't fit, and back to the better units of their ResourcePolicy, through the
// Eviction API. It takes one pod at a time, and remembers what became of it.
package evict

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/policies"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/eviction"
	"github.com/tare-k8s/tare/internal/rules/fit"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

const actionType = "evict"

// Controller evicts pods from the nodes that a plan finds too full, and those that a better unit has room for.
type Controller struct {
	Client    client.Client
	APIReader client.Reader
	Core      rest.Interface
	Cluster   *live.Cluster
	Plans     *plans.Poller
	Policies  *policies.Watch
	Journal   *journal.Journal
	Trail     Trail
	Config    *config.Config
	// Namespace is Tare's own.
	Namespace string
	Clock     clock.PassiveClock
	Metrics   prometheus.Registerer

	ledger  ledger
	stopped *prometheus.GaugeVec
	// refused holds the API server's refusals during one run, so that it is asked once for each plan.
	refused map[types.UID]model.Note
	// storage, too, is read anew for each plan.
	storage storage
	run     int64
	// inherited is true for the evictions of earlier leaders that may lack an action. It is nil until the ledger has been read.
	inherited map[types.UID]bool
}

// Register does nothing if eviction is switched off, since there is nothing to undo.
func (c *Controller) Register(_ context.Context, m *loop.Manager) error {
	if !c.Config.Sizing.Evict {
		return nil
	}
	c.ledger = ledger{reader: c.APIReader, writer: c.Client, key: client.ObjectKey{Namespace: c.Namespace, Name: ledgerName}}
	c.stopped = promauto.With(c.Metrics).NewGaugeVec(prometheus.GaugeOpts{
		Name: "tare_applier_eviction_stopped", Help: "1 while evictions are stopped, as replacements would not be sized.",
	}, []string{"code"})
	return m.AddLoop(&loop.Loop{Name: actionType, Reconcile: c.Reconcile})
}

// pass is one reconciliation of the cluster.
type pass struct {
	*Controller
	snapshot *plans.Snapshot
	now      time.Time
	recent   history
	// stop says why nothing may be evicted; zero if it may.
	stop model.Note
	// evicted is true once the pass has used its turn, after which recent is out of date.
	evicted bool
	actions []model.Action

	// workloads, by namespace, room, and pools, by node, are read when first needed.
	workloads map[string]map[model.Workload][]*corev1.Pod
	room      *fit.Cluster
	pools     map[string]growth
}

// Reconcile looks at all nodes together, since they share one rate limit.
func (c *Controller) Reconcile(ctx context.Context, _ loop.Key) (time.Duration, error) {
	if c.Cluster.Paused(ctx) {
		return c.Config.Applier.PollInterval, nil
	}
	p := &pass{Controller: c, snapshot: c.Plans.Latest(), now: c.Clock.Now(), workloads: map[string]map[model.Workload][]*corev1.Pod{}, pools: map[string]growth{}}
	if p.snapshot.Run != c.run || !c.Plans.Fresh(p.snapshot) {
		c.run, c.refused, c.storage = p.snapshot.Run, map[types.UID]model.Note{}, storage{}
	}
	err := p.evictAll(ctx)
	c.Journal.RecordPass(journal.Pass{Loop: actionType}, p.actions...)
	return c.Config.Applier.PollInterval, err
}

// evictAll serves full nodes first. Moving pods back needs no plan.
func (p *pass) evictAll(ctx context.Context) (err error) {
	nodes, why := shortNodes(p.snapshot), p.distrust()
	trusted := why == model.Note{}
	if !trusted {
		for _, node := range nodes {
			p.noteNode(node.Node, model.OutcomeSkipped, why)
		}
		if nodes = nil; len(p.Policies.Namespaces()) == 0 {
			return nil
		}
	}
	if err := p.review(ctx, trusted); err != nil {
		for _, node := range nodes {
			p.noteNode(node.Node, model.OutcomeFailed, journal.APIError(err))
		}
		return err
	}
	if !p.Config.Applier.Webhook.On() {
		p.stop = model.Note{Code: model.CodeWebhookOff, Text: "evictions are stopped, since without the webhook a replacement would not be sized"}
	}
	for _, code := range []model.Code{model.CodeWebhookOff, model.CodeComesUnsized} {
		if gauge := p.stopped.WithLabelValues(string(code)); p.stop.Code == code {
			gauge.Set(1)
		} else {
			gauge.Set(0)
		}
	}
	for _, node := range nodes {
		err = errors.Join(err, p.relieve(ctx, node))
	}
	return errors.Join(err, p.moveBack(ctx))
}

// distrust says why the plan in memory can't justify an eviction; zero if it can.
func (p *pass) distrust() model.Note {
	switch {
	case !p.Plans.Reachable():
		return guard.Skip(model.CodeDatabaseDown, "the database is away, so a newer plan may exist")
	case !p.Plans.Fresh(p.snapshot):
		return guard.Skip(model.CodeStalePlan, "the latest plan is too old to act on")
	}
	return model.Note{}
}

// shortNodes lists the nodes with evictions planned.
func shortNodes(s *plans.Snapshot) []plans.Node {
	var nodes []plans.Node
	for _, node := range s.Nodes {
		if !node.Fits && node.Short != (model.Resources{}) {
			nodes = append(nodes, node)
		}
	}
	slices.SortFunc(nodes, func(a, b plans.Node) int { return eviction.ByUrgency(&a.NodePlan, &b.NodePlan) })
	return nodes
}

func (p *pass) note(action model.Action) { p.actions = append(p.actions, action) }

func (p *pass) noteNode(node string, outcome model.Outcome, why model.Note) {
	// The kubelet, too, gives a node's name as the UID in its Events.
	p.note(journal.AboutNode(node, types.UID(node), actionType, outcome, why))
}
