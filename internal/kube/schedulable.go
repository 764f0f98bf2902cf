package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Schedulable reports whether a node is Ready, not cordoned and not being deleted. Its taints are not looked at.
func Schedulable(node *corev1.Node) bool {
	return !node.Spec.Unschedulable && node.DeletionTimestamp == nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
