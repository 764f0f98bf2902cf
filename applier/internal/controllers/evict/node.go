package evict

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/eviction"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

var outdated = guard.Skip(model.CodeNodeChanged, "the node has changed since the plan was made, so the next plan decides")

// candidate is a live pod that the plan offers for eviction.
type candidate struct {
	object    *corev1.Pod
	admission *guard.Proposal
	replicas  []*corev1.Pod
	// obstacle is zero if the pod may go now. soon is true if it will pass, so that no later candidate should go instead.
	obstacle model.Note
	soon     bool
}

func (c *candidate) about(outcome model.Outcome, why model.Note) model.Action {
	return journal.About(c.admission.Pod, "", actionType, outcome, why)
}

// relieve evicts at most one pod of a node that doesn't fit.
func (p *pass) relieve(ctx context.Context, plan plans.Node) error {
	var node corev1.Node
	if err := p.Client.Get(ctx, client.ObjectKey{Name: plan.Node}, &node); err != nil {
		return client.IgnoreNotFound(err)
	}
	objects := p.Cluster.PodsOn(plan.Node)
	find := func(planned *model.PodPlan) int {
		return slices.IndexFunc(objects, func(pod *corev1.Pod) bool { return string(pod.UID) == planned.UID && kube.Active(pod) })
	}
	planned := plan.Pods()
	short, current := eviction.Assess(plan.Short, planned, func(pod *model.PodPlan) bool { return find(pod) >= 0 })
	why := p.recent.blocksNode(plan.Node, planned)
	if !current || kube.Resources(node.Status.Allocatable) != plan.Allocatable {
		why = outdated
	}
	if why != (model.Note{}) {
		p.noteNode(plan.Node, model.OutcomeSkipped, why)
		return nil
	}

	candidates := map[*model.PodPlan]*candidate{}
	for _, pod := range short.Candidates {
		c, err := p.examine(ctx, objects[find(pod)])
		if err != nil {
			return err
		}
		candidates[pod] = c
	}
	// Each refusal rules a pod out, so this ends.
	for {
		chosen, err := p.pick(ctx, plan, short, candidates)
		if err != nil || len(chosen) == 0 || p.mustWait(plan.Node) {
			return err
		}
		if refused, err := p.evictOne(ctx, plan, chosen); !refused {
			return err
		}
	}
}

func (p *pass) examine(ctx context.Context, pod *corev1.Pod) (*candidate, error) {
	subject, err := p.Cluster.Subject(ctx, pod)
	if err != nil {
		return nil, err
	}
	c := &candidate{object: pod, admission: p.admission(subject), obstacle: cmp.Or(protection(subject, p.Namespace), completion(pod))}
	if c.replicas, err = p.replicas(ctx, subject.Pod.Workload()); c.obstacle == (model.Note{}) {
		c.obstacle, c.soon = p.recent.blocksPod(pod, subject.Pod.Workload(), outgrown(pod, c.admission), p.now)
	}
	if c.obstacle == (model.Note{}) {
		c.obstacle = disruption(pod, c.replicas)
	}
	return c, err
}

// pick chooses the pods that end a shortage, notes why others were passed over, and returns those that may go now.
func (p *pass) pick(ctx context.Context, plan plans.Node, short eviction.Shortage, candidates map[*model.PodPlan]*candidate) ([]*candidate, error) {
	destinations, err := p.destinations(ctx)
	if err != nil {
		return nil, err
	}
	chosen := short.Choose(func(pod *model.PodPlan) bool {
		c := candidates[pod]
		if c.obstacle != (model.Note{}) {
			if p.note(c.about(model.OutcomeSkipped, c.obstacle)); !c.soon {
				return false
			}
		}
		if why, refused := p.refused[c.object.UID]; refused {
			p.note(c.about(model.OutcomeRefused, why))
			return false
		}
		why := p.findRoom(ctx, c, destinations)
		if why != (model.Note{}) {
			p.note(c.about(model.OutcomeSkipped, why))
		}
		return why == model.Note{}
	})
	if chosen == nil {
		p.noteNode(plan.Node, model.OutcomeSkipped, guard.Skip(model.CodeWouldNotHelp, "the node wouldn't fit even without all the pods that may go"))
	}
	var ready []*candidate
	for _, pod := range chosen {
		if c := candidates[pod]; !c.soon {
			ready = append(ready, c)
		}
	}
	return ready, nil
}

// mustWait reports whether no pod of any node may go now, and notes why.
func (p *pass) mustWait(node string) bool {
	switch {
	case p.stop != model.Note{}:
		p.noteNode(node, model.OutcomeRefused, p.stop)
	case p.evicted || p.recent.limits(p.now, p.Config.Applier.Eviction.Interval):
		p.noteNode(node, model.OutcomeSkipped, guard.Skip(model.CodeRateLimited, "the eviction waits for its turn in the cluster"))
	default:
		return false
	}
	return true
}
