// Package evict moves pods off nodes that don't fit, through the Eviction API.
// It takes one pod from a node for each plan, and remembers what became of it.
package evict

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

const actionType = "evict"

type reconciler struct {
	*stage.Stage
	core     rest.Interface
	ledger   ledger
	standing journal.Standing
	stopped  *prometheus.GaugeVec
	// refused holds the API server's refusals during one run, so that it is asked once for each plan.
	refused map[types.UID]model.Note
	run     int64
}

// Setup reconciles all nodes together, since they share one rate limit. Switched off, it has nothing to undo.
func Setup(_ context.Context, s *stage.Stage) error {
	if !s.Config.Sizing.Evict {
		return nil
	}
	core, err := corev1client.NewForConfigAndClient(s.Manager.GetConfig(), s.Manager.GetHTTPClient())
	if err != nil {
		return err
	}
	r := &reconciler{
		Stage: s, core: core.RESTClient(),
		ledger: ledger{reader: s.Manager.GetAPIReader(), writer: s.Client(), key: client.ObjectKey{Namespace: s.Namespace, Name: ledgerName}},
		stopped: promauto.With(s.Metrics).NewGaugeVec(prometheus.GaugeOpts{
			Name: "tare_applier_eviction_stopped", Help: "1 while evictions are stopped, as replacements would not be sized.",
		}, []string{"code"}),
	}
	return s.Poll(actionType, r.reconcile)
}

// pass is one reconciliation of the cluster.
type pass struct {
	*reconciler
	snapshot *plans.Snapshot
	now      time.Time
	recent   history
	// stop says why nothing may be evicted; zero if it may.
	stop model.Note
	// evicted is true once the pass has used its turn, after which recent is out of date.
	evicted bool
	actions []model.Action

	// workloads, by namespace, hosts, and pools, by node, are read when first needed.
	workloads map[string]map[model.Workload][]*corev1.Pod
	hosts     []host
	pools     map[string]growth
}

func (r *reconciler) reconcile(ctx context.Context) error {
	if r.Cluster.Paused(ctx) {
		return nil
	}
	p := &pass{reconciler: r, snapshot: r.Plans.Latest(), now: r.Clock.Now(), workloads: map[string]map[model.Workload][]*corev1.Pod{}, pools: map[string]growth{}}
	if p.snapshot.Run != r.run {
		r.run, r.refused = p.snapshot.Run, map[types.UID]model.Note{}
	}
	err := p.relieveAll(ctx)
	r.Journal.Record(r.standing.News(actionType, p.actions)...)
	return err
}

func (p *pass) relieveAll(ctx context.Context) (err error) {
	nodes := shortNodes(p.snapshot)
	if why := p.distrust(); why != (model.Note{}) {
		for _, node := range nodes {
			p.noteNode(node.Node, model.OutcomeSkipped, why)
		}
		return nil
	}
	if err := p.review(ctx); err != nil {
		for _, node := range nodes {
			p.noteNode(node.Node, model.OutcomeFailed, model.Note{Code: model.CodeAPIError, Text: err.Error()})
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
	return err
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

// shortNodes lists the nodes with evictions planned. Lack of memory comes first, since it kills.
func shortNodes(s *plans.Snapshot) []plans.Node {
	var nodes []plans.Node
	for _, node := range s.Nodes {
		if !node.Fits && node.Short != (model.Resources{}) {
			nodes = append(nodes, node)
		}
	}
	slices.SortFunc(nodes, func(a, b plans.Node) int {
		return cmp.Or(cmp.Compare(b.Short.Memory, a.Short.Memory), cmp.Compare(b.Short.CPU, a.Short.CPU), cmp.Compare(a.Node, b.Node))
	})
	return nodes
}

func (p *pass) note(action model.Action) { p.actions = append(p.actions, action) }

func (p *pass) noteNode(node string, outcome model.Outcome, why model.Note) {
	p.note(model.Action{
		Type: actionType, Outcome: outcome, Code: why.Code, Reason: why.Text, Node: node,
		// The kubelet, too, gives a node's name as the UID in its Events.
		Regarding: model.Object{APIVersion: "v1", Kind: "Node", Name: node, UID: node},
	})
}
