// Package podsize writes a proposal to a running pod. Every reconciler that
// resizes goes through it, so the original is always recorded before the change.
package podsize

import (
	"context"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// Write is one change to a pod.
type Write struct {
	// Type and Why describe it in the journal.
	Type string
	Why  model.Note
	// Explain, if set, gives the reason for the change that was made to the i-th container. It goes before the text of Why.
	Explain func(i int) string
	// Pod is the object that Proposal was made from. It is not changed.
	Pod      *corev1.Pod
	Proposal *guard.Proposal
	// Before and After, if set, change annotations: one ahead of the resize, the other once it is accepted.
	Before, After func(*corev1.Pod)
	// Denials, if set, spaces out the tries of a raise for which the API server has no room.
	Denials *Denials
}

// Do makes the write, and returns an action for each container that was to change. A raise for which a
// quota or the node has no room is taken out of Proposal and reported as refused, and the rest is written.
// Do fails if the pod is no longer the one that was checked; that is a conflict, and no action.
func (w Write) Do(ctx context.Context, c client.Client) ([]model.Action, error) {
	var refused []model.Action
	for _, d := range w.Denials.inForce(w.Pod.UID, w.Proposal.Now) {
		refused = append(refused, w.leaveOut(d)...)
	}
	pod, err := w.annotate(ctx, c)
	for err == nil && w.Proposal.Changed() {
		err = w.resize(ctx, c, pod)
		d, denied := denialOf(err)
		if !denied {
			break
		}
		// Each turn takes a raise out, so this ends.
		dropped := w.leaveOut(d)
		if len(dropped) == 0 {
			break
		}
		w.Denials.add(w.Pod.UID, d, w.Proposal.Now)
		refused, err = append(refused, dropped...), nil
	}
	if err == nil {
		err = w.finish(ctx, c, pod)
	}

	outcome, why := model.OutcomeApplied, w.Why
	switch {
	case optimistic.Overtaken(err):
		return refused, err
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err):
		outcome, why = model.OutcomeRefused, journal.APIError(err)
	case err != nil:
		outcome, why = model.OutcomeFailed, journal.APIError(err)
	}
	return append(w.describe(w.Proposal.Before(), w.Proposal.Sizes(), outcome, why), refused...), err
}

// leaveOut takes the denied raises out of the proposal, and reports them.
func (w Write) leaveOut(d denial) []model.Action {
	wanted := w.Proposal.Sizes()
	DropRaises(w.Proposal, d.values, d.why)
	return w.describe(w.Proposal.Sizes(), wanted, model.OutcomeRefused, d.why)
}

// describe makes an action for each container whose two sizes differ.
func (w Write) describe(from, to []model.Size, outcome model.Outcome, why model.Note) (actions []model.Action) {
	for i, c := range w.Proposal.Containers {
		if from[i] != to[i] {
			action := journal.Resize(w.Proposal.Pod, c.Name, w.Type, outcome, why, from[i], to[i])
			if outcome == model.OutcomeApplied && w.Explain != nil {
				action.Reason = strings.TrimSuffix(w.Explain(i)+"; "+why.Text, "; ")
			}
			actions = append(actions, action)
		}
	}
	return actions
}

// annotate is a write of its own, since a resize drops annotations. It returns the pod as it then is.
func (w Write) annotate(ctx context.Context, c client.Client) (*corev1.Pod, error) {
	pod := w.Pod.DeepCopy()
	for _, change := range w.Proposal.Containers {
		if change.To != change.From {
			if err := kube.RecordOriginal(pod, change.Name); err != nil {
				return nil, err
			}
		}
	}
	if w.Before != nil {
		w.Before(pod)
	}
	if state := StateOf(pod); (state.Reverted || state.Reverting != nil) && w.Proposal.Changed() && w.Proposal.Moment != guard.Undo {
		state.Reverted, state.Reverting = false, nil
		state.Save(pod)
	}
	if maps.Equal(pod.Annotations, w.Pod.Annotations) {
		return pod, nil
	}
	return pod, optimistic.Patch(ctx, c, w.Pod, pod)
}

// resize leaves the server's reply in pod, if it succeeds.
func (w Write) resize(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	next := pod.DeepCopy()
	for _, change := range w.Proposal.Containers {
		kube.SetSize(kube.Container(next, change.Name), change.To)
	}
	err := c.SubResource("resize").Patch(ctx, next, client.StrategicMergeFrom(pod, client.MergeFromWithOptimisticLock{}), client.FieldOwner(kube.FieldManager))
	if err == nil {
		*pod = *next
	}
	return err
}

func (w Write) finish(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	if w.After == nil {
		return nil
	}
	// The kubelet is updating the status by now, so this write takes no lock.
	before := pod.DeepCopy()
	if w.After(pod); maps.Equal(pod.Annotations, before.Annotations) {
		return nil
	}
	return c.Patch(ctx, pod, client.MergeFrom(before))
}
