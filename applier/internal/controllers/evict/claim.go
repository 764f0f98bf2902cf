package evict

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/eviction"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

var claimed = model.Note{Code: model.CodeOK, Text: "the raise claims the room that an eviction is about to free"}

// claimRoom asks for the raises that the pods which stay on a node lack. The kubelet defers them until the leaving pod is
// gone, but the scheduler counts them at once. Without that it could give the room to any pod, and to the replacement first.
func (p *pass) claimRoom(ctx context.Context, plan plans.Node, leaving *corev1.Pod) error {
	writes, err := p.raises(ctx, plan, leaving)
	if err != nil {
		return err
	}
	var current, needed []model.Size
	for _, w := range writes {
		current, needed = append(current, w.Proposal.Before()...), append(needed, w.Proposal.Sizes()...)
	}
	next := guard.DeadBand(current, needed)
	for _, w := range writes {
		for i := range w.Proposal.Containers {
			w.Proposal.Containers[i].To, next = next[0], next[1:]
		}
		podsize.StateOf(w.Pod).Refusal.Avoid(w.Proposal.Guard())
		if podsize.Sequence(w.Pod, w.Proposal, nil); !w.Proposal.Changed() {
			continue
		}
		actions, err := w.Do(ctx, p.Client)
		// A raise that is refused for good is no reason to keep the node full.
		if p.actions = append(p.actions, actions...); err != nil && !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

// raises has a write for each planned pod that stays, to the requests that it needs, as far as the node will have room.
// The kubelet would go on deferring a raise beyond that, and no later plan need evict another pod for it.
func (p *pass) raises(ctx context.Context, plan plans.Node, leaving *corev1.Pod) (writes []podsize.Write, _ error) {
	pods := p.Cluster.PodsOn(plan.Node)
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.UID, b.UID) })
	var (
		taken   model.Resources
		planned []*model.PodPlan
	)
	for _, pod := range pods {
		if pod.UID == leaving.UID || !kube.Active(pod) {
			continue
		}
		subject, err := p.Cluster.Subject(ctx, pod)
		if err != nil {
			return nil, err
		}
		taken = taken.Add(subject.Pod.Footprint(subject.Pod.Sizes()))
		own := plan.Pod(subject.Pod)
		if own == nil || own.Mode != model.ModeApply || subject.Mode() != model.ModeApply || p.now.Before(podsize.StateOf(pod).Refusal.Until) {
			continue
		}
		// The resizer raises each pod to its target anyway, so that room is taken first.
		proposal := guard.Propose(subject, guard.InPlace)
		raise(proposal, own, &model.Resources{})
		taken = taken.Add(proposal.Growth())
		writes, planned = append(writes, podsize.Write{Type: "resize", Why: claimed, Pod: pod, Proposal: proposal}), append(planned, own)
	}
	room := plan.Allocatable.Sub(taken)
	for i, w := range writes {
		raise(w.Proposal, planned[i], &room)
		w.Proposal.Guard()
	}
	return writes, nil
}

// raise takes a pod's requests to their targets, and on by as much of what is unmet as it can take out of room.
func raise(p *guard.Proposal, plan *model.PodPlan, room *model.Resources) {
	for c, r := range p.All {
		for _, planned := range plan.Containers {
			if planned.Name == c.Name && !planned.Excluded[r] {
				p.SetRequest(c, r, eviction.Claim(&planned, r, c.From.Requests.Get(r), room))
			}
		}
	}
}
