package resize

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// write resizes a pod if its proposal differs, and says what came of it. An error asks for a retry.
func (r *Reconciler) write(ctx context.Context, p pod) ([]model.Action, error) {
	var changed []string
	for _, c := range p.Containers {
		if c.To != c.From {
			changed = append(changed, c.Name)
		}
	}
	if len(changed) == 0 {
		return nil, nil
	}
	err := r.patch(ctx, p, changed)
	outcome, why := model.OutcomeApplied, model.Note{Code: model.CodeOK}
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		// The cache is behind, and its catching up brings the node here again.
		return nil, nil
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err):
		outcome, why = model.OutcomeRefused, model.Note{Code: model.CodeAPIError, Text: err.Error()}
	case err != nil:
		outcome, why = model.OutcomeFailed, model.Note{Code: model.CodeAPIError, Text: err.Error()}
	}
	var actions []model.Action
	for _, c := range p.Containers {
		if c.To != c.From {
			action := journal.About(p.Pod, c.Name, actionType, outcome, why)
			action.Before, action.After = journal.Values(c.From), journal.Values(c.To)
			actions = append(actions, action)
		}
	}
	return actions, err
}

// patch records the originals first, in a write of its own, since a resize drops
// annotations. Both writes fail if the pod is no longer the one that was checked.
func (r *Reconciler) patch(ctx context.Context, p pod, changed []string) error {
	recorded := p.object.DeepCopy()
	differs, err := kube.RecordOriginals(recorded, changed...)
	if err == nil && differs {
		err = r.Client.Patch(ctx, recorded, client.MergeFromWithOptions(p.object, client.MergeFromWithOptimisticLock{}))
	}
	if err != nil {
		return err
	}
	resized := recorded.DeepCopy()
	for _, c := range p.Containers {
		kube.SetSize(kube.Container(resized, c.Name), c.To)
	}
	return r.Client.SubResource("resize").Patch(ctx, resized, client.StrategicMergeFrom(recorded, client.MergeFromWithOptimisticLock{}))
}
