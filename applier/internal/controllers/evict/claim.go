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

// raises has a write for each planned pod that stays, to the requests that it needs.
func (p *pass) raises(ctx context.Context, plan plans.Node, leaving *corev1.Pod) (writes []podsize.Write, _ error) {
	pods := p.Cluster.PodsOn(plan.Node)
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.UID, b.UID) })
	for _, pod := range pods {
		if pod.UID == leaving.UID || !kube.Active(pod) || p.now.Before(podsize.StateOf(pod).Refusal.Until) {
			continue
		}
		subject, err := p.Cluster.Subject(ctx, pod)
		if err != nil {
			return nil, err
		}
		planned := plan.Pod(subject.Pod)
		if planned == nil || planned.Mode != model.ModeApply || subject.Mode() != model.ModeApply {
			continue
		}
		proposal := guard.Propose(subject, guard.InPlace)
		for i := range proposal.Containers {
			raise(proposal, &proposal.Containers[i], planned)
		}
		writes = append(writes, podsize.Write{Type: "resize", Why: claimed, Pod: pod, Proposal: proposal.Guard()})
	}
	return writes, nil
}

func raise(p *guard.Proposal, c *guard.Change, plan *model.PodPlan) {
	for _, planned := range plan.Containers {
		for _, r := range model.AllResources {
			if planned.Name == c.Name && !planned.Excluded[r] {
				p.SetRequest(c, r, max(c.From.Requests.Get(r), planned.Target.Requests.Get(r)+planned.Unmet.Get(r)))
			}
		}
	}
}
