package power

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/model"
)

// Undo gives every node its full power back, and returns an action for each that Tare managed.
// A failure on one node doesn't stop the rest.
func Undo(ctx context.Context, c client.Client) (actions []model.Action, failures error) {
	nodes, err := listNodes(ctx, c, c)
	if err != nil {
		return nil, fmt.Errorf("give nodes their full power back: %w", err)
	}
	for _, s := range nodes {
		if !s.managed() {
			continue
		}
		err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
			_, err := release(ctx, c, s)
			if apierrors.IsConflict(err) {
				s.node = &corev1.Node{}
				return errors.Join(c.Get(ctx, client.ObjectKey{Name: s.name}, s.node), err)
			}
			return err
		})
		action := s.about(typeRelease, model.OutcomeApplied, model.Note{Code: model.CodeOK, Text: "the node has its full power back"})
		if client.IgnoreNotFound(err) != nil {
			action = s.about(typeRelease, model.OutcomeFailed, journal.APIError(err))
			failures = errors.Join(failures, fmt.Errorf("give node %s its full power back: %w", s.name, err))
		}
		actions = append(actions, action)
	}
	return actions, failures
}

// release deletes Tare's twins, at which the agent restores the factory limits, and only then puts the label back.
func release(ctx context.Context, c client.Client, s *powerNode) (changed bool, err error) {
	for _, twin := range s.twins {
		if !ours(twin) || twin.DeletionTimestamp != nil {
			continue
		}
		err := c.Delete(ctx, twin.DeepCopy())
		if client.IgnoreNotFound(err) != nil {
			return changed, err
		}
		changed = changed || err == nil
	}
	found, recorded := s.original()
	if !recorded {
		return changed, nil
	}
	return true, restoreLabel(ctx, c, s, found)
}

func restoreLabel(ctx context.Context, c client.Client, s *powerNode, found originalV1) error {
	next := s.node.DeepCopy()
	delete(next.Annotations, keyOriginal)
	delete(next.Annotations, keyDrainingSince)
	if delete(next.Labels, found.Label); found.Value != nil {
		metav1.SetMetaDataLabel(&next.ObjectMeta, found.Label, *found.Value)
	}
	return optimistic.Patch(ctx, c, s.node, next)
}
