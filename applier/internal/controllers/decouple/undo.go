package decouple

import (
	"context"
	"errors"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// Undo puts back the targets in a namespace, or in all. It comes after the pods' sizes, and in a dry run takes those to be back.
// A failure on one HPA doesn't stop the rest.
func Undo(ctx context.Context, c client.Client, namespace string, dryRun bool) (actions []model.Action, err error) {
	var hpas autoscalingv2.HorizontalPodAutoscalerList
	if err := c.List(ctx, &hpas, client.InNamespace(namespace)); apierrors.IsForbidden(err) {
		// An average value scales declared requests as before, so a user without this right can still revert the rest.
		return []model.Action{{Type: typeRevert, Outcome: model.OutcomeSkipped, Code: model.CodeHPAKept, Reason: "HPAs were not checked: " + err.Error()}}, nil
	} else if err != nil {
		return nil, fmt.Errorf("list HPAs, to put their targets back: %w", err)
	}
	for i := range hpas.Items {
		cached := &hpas.Items[i]
		recorded, targets := kube.HasRecord(cached), kube.HPAs(cached)
		if len(targets) == 0 || !recorded && targets[0].Owner.Kind != model.KindScaledObject {
			continue
		}
		var done []model.Action
		err = errors.Join(err, client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
			o := object{Scaler: kube.NewScaler(cached.Namespace, &targets[0]), hpa: &targets[0], writer: c}
			switch err = c.Get(ctx, client.ObjectKeyFromObject(o), o.Unstructured); {
			case kube.Unavailable(err) && !recorded:
				return nil
			case err != nil:
				done, err = o.failed(typeRevert, err)
			default:
				done, err = o.revert(ctx, c, dryRun)
			}
			return err
		})))
		actions = append(actions, done...)
	}
	return actions, err
}

func (o object) revert(ctx context.Context, c client.Client, dryRun bool) ([]model.Action, error) {
	if !kube.HasRecord(o) || dryRun {
		return o.recouple(ctx)
	}
	pods, err := live.ListPods(ctx, c, client.InNamespace(o.GetNamespace()))
	if err != nil {
		return o.failed(typeRevert, err)
	}
	for _, object := range pods {
		pod := kube.Pod(object, nil, nil)
		if !pod.Active() || !o.awaits(&pod) {
			continue
		}
		owners, err := live.ReadOwners(ctx, c, object)
		// A chain that is cut short may lead to the HPA's target.
		if pod.Owners = kube.Refs(owners); err != nil || pod.OwnedBy(o.hpa.Target) || len(owners) == 1 && owners[0].Forbidden {
			return []model.Action{o.about(typeRevert, model.OutcomeRefused, stillSmall(&pod))}, nil
		}
	}
	return o.recouple(ctx)
}
