package taint

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/model"
)

// Undo takes the taint off every node, and returns an action for each that had it.
// A failure on one node doesn't stop the rest.
func Undo(ctx context.Context, c client.Client) (actions []model.Action, failures error) {
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes); err != nil {
		return nil, fmt.Errorf("list nodes, to remove the load taint: %w", err)
	}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		if !has(node) {
			continue
		}
		err := optimistic.Insist(ctx, c, node, func(current *corev1.Node) error { return set(ctx, c, current, false) })
		action := about(node, false, model.OutcomeApplied, model.Note{Code: model.CodeOK, Text: "the load taint is removed"})
		if client.IgnoreNotFound(err) != nil {
			action = about(node, false, model.OutcomeFailed, journal.APIError(err))
			failures = errors.Join(failures, fmt.Errorf("remove the load taint from node %s: %w", node.Name, err))
		}
		actions = append(actions, action)
	}
	return actions, failures
}
