package taint

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/model"
)

const (
	typeAdd    = "taint"
	typeRemove = "untaint"
)

func ours(t corev1.Taint) bool { return t.Key == model.LoadTaint }

func has(node *corev1.Node) bool { return slices.ContainsFunc(node.Spec.Taints, ours) }

// set adds or removes the taint. A patch replaces the whole list, so only the lock keeps another's new taint from being lost.
func set(ctx context.Context, c client.Client, node *corev1.Node, tainted bool) error {
	next := node.DeepCopy()
	if next.Spec.Taints = slices.DeleteFunc(next.Spec.Taints, ours); tainted {
		next.Spec.Taints = append(next.Spec.Taints, corev1.Taint{Key: model.LoadTaint, Effect: corev1.TaintEffectNoSchedule})
	}
	return optimistic.Patch(ctx, c, node, next)
}

func about(node *corev1.Node, tainted bool, outcome model.Outcome, why model.Note) model.Action {
	if tainted {
		return journal.AboutNode(node.Name, node.UID, typeAdd, outcome, why)
	}
	return journal.AboutNode(node.Name, node.UID, typeRemove, outcome, why)
}
