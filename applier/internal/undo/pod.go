// Package undo puts back what Tare has changed in pods: for `tare revert`, and for
// a workload whose mode is switched off. It needs nothing but the pod's own annotations.
package undo

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

const actionType = "revert"

// Setup restores the pods whose mode is off. A workload's annotation changes no pod, so they are looked at again and again.
func Setup(_ context.Context, s *stage.Stage) error {
	return s.AddPodReconciler(stage.PodReconciler{
		Name: actionType, Concerns: touched, Again: 6 * s.Config.Applier.PollInterval,
		Due: func(ctx context.Context) []*corev1.Pod { return switchedOff(ctx, s.Cluster) },
		Reconcile: func(ctx context.Context, pod *corev1.Pod, subject guard.Subject) ([]model.Action, error) {
			if subject.Mode() != model.ModeOff || subject.Paused() || podsize.StateOf(pod).Reverted {
				return nil, nil
			}
			write, left := restore(pod, subject, model.Note{Code: model.CodeModeOff, Text: "the mode is off"})
			actions, err := write.Do(ctx, s.Client())
			return append(actions, left...), err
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

// restore is the write that brings a pod as near to its declared size as can be done
// in place, and an action for each container that stays different.
func restore(pod *corev1.Pod, subject guard.Subject, why model.Note) (podsize.Write, []model.Action) {
	p := guard.Propose(subject, guard.Undo)
	write := podsize.Write{Type: actionType, Why: why, Pod: pod, Proposal: p}
	if _, err := kube.Annotation[kube.Sizes](pod, model.KeyOriginalResources); err != nil {
		return write, []model.Action{journal.About(p.Pod, "", actionType, model.OutcomeRefused, model.Note{Code: model.CodeNeedsRestart, Text: err.Error()})}
	}
	for i := range p.Containers {
		c := &p.Containers[i]
		// Usage is not known here, but a limit that Tare set is twice the most that it saw.
		// After an OOM kill, it may be using all of it.
		if c.InUse = c.From.Limits.Memory; len(c.Known.Kills) == 0 {
			c.InUse /= guard.LimitFactor
		}
		for _, r := range model.AllResources {
			p.SetLimit(c, r, c.Declared.Limits.Get(r))
			p.SetRequest(c, r, c.Declared.Requests.Get(r))
		}
		if c.Declared.Limits.Memory == 0 && c.From.Limits.Memory > 0 {
			p.LiftLimit(c)
		}
	}
	left := leftovers(p.Guard())
	if len(left) == 0 {
		write.After = forget
	} else {
		// A step that is undone must not be rolled back later.
		write.After = podsize.State{Refusal: podsize.StateOf(pod).Refusal, Reverted: true}.Save
	}
	return write, left
}

func leftovers(p *guard.Proposal) (actions []model.Action) {
	for _, c := range p.Containers {
		if c.To == c.Declared {
			continue
		}
		why := model.Note{Code: model.CodeNeedsRestart, Text: c.Notes.Reason()}
		if why.Text == "" {
			why.Text = "Kubernetes can't remove a request or a limit in place"
		}
		action := journal.About(p.Pod, c.Name, actionType, model.OutcomeSkipped, why)
		action.Before, action.After = c.To.Values(), c.Declared.Values()
		actions = append(actions, action)
	}
	return actions
}

func forget(pod *corev1.Pod) {
	for _, key := range []string{model.KeyOriginalResources, model.KeyAdmittedResources, model.KeyResizeState, model.KeyIncidents} {
		delete(pod.Annotations, key)
	}
}
