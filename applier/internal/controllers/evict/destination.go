package evict

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/policies"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// destinations counts what a node's plan needs as taken, even if its pods don't request that yet:
// a replacement that took it would only move the shortage.
func (p *pass) destinations(ctx context.Context) (_ *fit.Cluster, err error) {
	if p.room == nil {
		if p.room, err = p.Cluster.Room(ctx, func(node string) model.Resources { return p.snapshot.Nodes[node].Needed }); err != nil {
			return nil, err
		}
	}
	return p.room.Clone(), nil
}

// findRoom places a candidate's replacement among the destinations, or says why it has nowhere to go.
func (p *pass) findRoom(ctx context.Context, c *candidate, destinations *fit.Cluster) model.Note {
	if entries, known := p.Policies.In(c.object.Namespace); !known || len(entries.Governing(c.object)) > 0 {
		return guard.Skip(model.CodeNowhereToGo, cantCheck, "the limits of its ResourcePolicy")
	}
	next, why := p.replacement(ctx, c)
	if why != (model.Note{}) {
		return why
	}
	powered := func(node *corev1.Node) bool {
		return placement.HasPowerFor(node, next.Pod, policies.ProfileLabel(p.Config))
	}
	if _, fits := destinations.PlaceWhere(next, powered); fits {
		return model.Note{}
	}
	const full = "no other node that the pod may use has room for its replacement, and %s"
	if pool := p.growth(ctx, c.object.Spec.NodeName); pool.nodes <= destinations.Added() {
		return guard.Skip(model.CodeNowhereToGo, full, pool.why)
	}
	if !destinations.PlaceOnNewNode(next) {
		return guard.Skip(model.CodeNowhereToGo, full, "a new one like its own would not")
	}
	return model.Note{}
}

const cantCheck = "Tare counts on no room for the pod, since it can't check %s"

// replacement is what to find room for, unless there is a reason why no room can be counted on.
func (p *pass) replacement(ctx context.Context, c *candidate) (fit.Pod, model.Note) {
	next := fit.Pod{Pod: successor(c.object, c.admission)}
	if what := fit.Unchecked(next.Pod, p.Config.Placement.SchedulerName); what != "" {
		return next, guard.Skip(model.CodeNowhereToGo, cantCheck, what)
	}
	switch full, err := p.Cluster.FullQuotas(ctx, next.Pod, c.object); {
	case err != nil:
		return next, guard.Skip(model.CodeNowhereToGo, cantCheck, "its ResourceQuotas")
	case len(full) > 0:
		return next, guard.Skip(model.CodeQuota, "ResourceQuota %s has no room for the replacement", full[0].Name)
	}
	if err := p.storage.complete(ctx, p.APIReader, &next); err != nil {
		return next, guard.Skip(model.CodeNowhereToGo, "Tare counts on no room for the pod, since it can't read its volumes: %v", err)
	}
	return next, model.Note{}
}

// successor is a pod as its replacement would reach the scheduler, but for the node's name.
func successor(pod *corev1.Pod, admission *guard.Proposal) *corev1.Pod {
	next := pod.DeepCopy()
	next.Status = corev1.PodStatus{}
	for _, c := range admission.Containers {
		kube.SetSize(kube.Container(next, c.Name), c.To)
	}
	return next
}
