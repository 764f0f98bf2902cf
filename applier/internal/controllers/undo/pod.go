// Package undo puts back what Tare has changed in pods: for `tare revert`, and for
// a workload whose mode is switched off. It needs nothing but the pod's own annotations.
package undo

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

const actionType = "revert"

// Setup restores the pods whose mode is off. A workload's annotation changes no pod, so they are looked at again and again.
func Setup(_ context.Context, s *stage.Stage) error {
	r := restorer{client: s.Client(), why: model.Note{Code: model.CodeModeOff, Text: "the mode is off"}, denials: &podsize.Denials{}}
	return s.AddPodReconciler(stage.PodReconciler{
		Name: actionType, Concerns: touched, Again: 6 * s.Config.Applier.PollInterval,
		Due: func(ctx context.Context) []*corev1.Pod { return switchedOff(ctx, s.Cluster) },
		Reconcile: func(ctx context.Context, pod *corev1.Pod, subject guard.Subject) ([]model.Action, error) {
			if subject.Mode() != model.ModeOff || subject.Paused() || podsize.StateOf(pod).Reverted {
				return nil, nil
			}
			actions, _, err := r.step(ctx, pod, subject)
			return actions, err
		},
	})
}

// switchedOff lists the pods to restore. It looks once at the pods of a controller that say the same of their mode.
func switchedOff(ctx context.Context, cluster *live.Cluster) (pods []*corev1.Pod) {
	if !cluster.Synced() {
		return nil
	}
	type alike struct {
		family live.Family
		own    string
		hasOwn bool
	}
	off, keys := map[alike]bool{}, []string{model.KeyMode}
	for pod := range cluster.Pods() {
		if !touched(pod) {
			continue
		}
		key := alike{family: live.FamilyOf(pod)}
		key.own, key.hasOwn = kube.Meta(pod, keys).Lookup(model.KeyMode)
		if _, known := off[key]; !known {
			// After a failure, the next look tries again.
			mode, _ := cluster.Mode(ctx, pod)
			off[key] = mode == model.ModeOff
		}
		if off[key] && !podsize.StateOf(pod).Reverted {
			pods = append(pods, pod)
		}
	}
	return pods
}

// touched reports whether a pod that still runs has been changed by Tare.
func touched(pod *corev1.Pod) bool {
	_, recorded := pod.Annotations[model.KeyOriginalResources]
	return recorded && kube.Active(pod)
}
