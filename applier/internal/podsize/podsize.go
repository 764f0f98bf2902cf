// Package podsize writes a proposal to a running pod. Every reconciler that
// resizes goes through it, so the original is always recorded before the change.
package podsize

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// Write is one change to a pod.
type Write struct {
	// Type and Why describe it in the journal.
	Type string
	Why  model.Note
	// Pod is the object that Proposal was made from. It is not changed.
	Pod      *corev1.Pod
	Proposal *guard.Proposal
	// Before and After, if set, change annotations: one ahead of the resize, the other once it is accepted.
	Before, After func(*corev1.Pod)
}

// Do makes the write, and returns an action for each container that was to change. It
// fails if the pod is no longer the one that was checked; that is a conflict, and no action.
func (w Write) Do(ctx context.Context, c client.Client) ([]model.Action, error) {
	err := w.patch(ctx, c)
	outcome, why := model.OutcomeApplied, w.Why
	switch {
	case optimistic.Overtaken(err):
		return nil, err
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err):
		outcome, why = model.OutcomeRefused, model.Note{Code: model.CodeAPIError, Text: err.Error()}
	case err != nil:
		outcome, why = model.OutcomeFailed, model.Note{Code: model.CodeAPIError, Text: err.Error()}
	}
	var actions []model.Action
	for _, change := range w.Proposal.Containers {
		if change.To != change.From {
			action := journal.About(w.Proposal.Pod, change.Name, w.Type, outcome, why)
			action.Before, action.After = change.From.Values(), change.To.Values()
			actions = append(actions, action)
		}
	}
	return actions, err
}

// patch takes up to three writes, since a resize drops annotations.
func (w Write) patch(ctx context.Context, c client.Client) error {
	pod := w.Pod.DeepCopy()
	for _, change := range w.Proposal.Containers {
		if change.To != change.From {
			if err := kube.RecordOriginal(pod, change.Name); err != nil {
				return err
			}
		}
	}
	if w.Before != nil {
		w.Before(pod)
	}
	if state := StateOf(pod); state.Reverted && w.Proposal.Changed() && w.Proposal.Stage != guard.Undo {
		state.Reverted = false
		state.Save(pod)
	}
	if !maps.Equal(pod.Annotations, w.Pod.Annotations) {
		if err := optimistic.Patch(ctx, c, w.Pod, pod); err != nil {
			return err
		}
	}
	if w.Proposal.Changed() {
		before := pod.DeepCopy()
		for _, change := range w.Proposal.Containers {
			kube.SetSize(kube.Container(pod, change.Name), change.To)
		}
		if err := c.SubResource("resize").Patch(ctx, pod, client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
	}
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
