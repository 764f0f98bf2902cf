// Package resize changes the requests and limits of running pods in place. It
// works a node at a time, because the pods of a node share one plan.
package resize

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

const (
	actionType  = "resize"
	nodesAtOnce = 4
)

// Controller resizes the pods in apply mode.
type Controller struct {
	Client  client.Client
	Cluster *live.Cluster
	Plans   *plans.Poller
	Journal *journal.Journal
	Config  *config.Config
	Clock   clock.PassiveClock

	canaryCache canaryCache
	pacer       *pacer
	denials     podsize.Denials
}

// Register reconciles a node when one of its pods changes, and every node on a new plan.
func (c *Controller) Register(_ context.Context, m *loop.Manager) error {
	c.canaryCache.cluster, c.pacer = c.Cluster, newPacer(&c.Config.Applier.Canary)
	nodes := &loop.Loop{Name: actionType, Reconcile: c.Reconcile, Workers: nodesAtOnce, ForPod: func(pod *corev1.Pod) (loop.Key, bool) {
		c.canaryCache.touch(pod)
		return loop.Key{Name: pod.Spec.NodeName}, pod.Spec.NodeName != ""
	}}
	c.Plans.OnChange(func(plan *plans.Snapshot) {
		for node := range plan.Nodes {
			nodes.Add(loop.Key{Name: node}, 0)
		}
	})
	return errors.Join(m.AddLoop(nodes), c.followHPAs(m, nodes), c.followUnscheduled(m))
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
	// followsPlan is true if the proposal comes from plan, which is then fresh and has every container.
	followsPlan bool
}

// pass is one reconciliation of one node.
type pass struct {
	*Controller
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
func (c *Controller) Reconcile(ctx context.Context, node loop.Key) (time.Duration, error) {
	p := &pass{Controller: c, snapshot: c.Plans.Latest(), now: c.Clock.Now()}
	pods, err := p.gather(ctx, node.Name)
	if err != nil {
		return 0, err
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

	c.Journal.RecordPass(journal.Pass{Loop: actionType, Key: node}, p.actions...)
	if p.err != nil {
		return 0, p.err
	}
	return p.again, nil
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
	actions, err := w.Do(ctx, p.Client)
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
