// Package undo puts back what Tare has changed in pods: for `tare revert`, and for
// a workload whose mode is switched off. It needs nothing but the pod's own annotations.
package undo

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

const (
	actionType = "revert"
	// pollsApart is how many poll intervals pass between two looks at the modes.
	pollsApart = 6
)

// Controller restores the pods whose mode is off.
type Controller struct {
	Client  client.Client
	Cluster *live.Cluster
	Journal *journal.Journal
	Config  *config.Applier

	restorer restorer
}

// Register also polls, since a workload's annotation changes no pod.
func (c *Controller) Register(_ context.Context, m *loop.Manager) error {
	c.restorer = restorer{client: c.Client, why: model.Note{Code: model.CodeModeOff, Text: "the mode is off"}, denials: &podsize.Denials{}}
	pods := &loop.Loop{Name: actionType, Reconcile: c.Reconcile, ForPod: func(pod *corev1.Pod) (loop.Key, bool) {
		return client.ObjectKeyFromObject(pod), touched(pod)
	}}
	modes := &loop.Loop{Name: "mode-off", Reconcile: func(ctx context.Context, _ loop.Key) (time.Duration, error) {
		for _, pod := range switchedOff(ctx, c.Cluster) {
			pods.Add(client.ObjectKeyFromObject(pod), 0)
		}
		return pollsApart * c.Config.PollInterval, nil
	}}
	return errors.Join(m.AddLoop(pods), m.AddLoop(modes))
}

// Reconcile takes one step of a pod's revert.
func (c *Controller) Reconcile(ctx context.Context, key loop.Key) (time.Duration, error) {
	pod, pass := &corev1.Pod{}, journal.Pass{Loop: actionType, Key: key}
	if err := c.Client.Get(ctx, key, pod); err != nil || !touched(pod) {
		c.Journal.RecordPass(pass)
		return 0, client.IgnoreNotFound(err)
	}
	subject, err := c.Cluster.Subject(ctx, pod)
	if err != nil {
		return 0, err
	}
	var actions []model.Action
	if subject.Mode() == model.ModeOff && !subject.Paused() && !podsize.StateOf(pod).Reverted {
		actions, _, err = c.restorer.step(ctx, pod, subject)
	}
	if optimistic.Overtaken(err) {
		return 0, nil
	}
	// Only a later pass can end a wait.
	if waits := c.Journal.RecordPass(pass, actions...); err != nil || !waits {
		return 0, err
	}
	return pollsApart * c.Config.PollInterval, nil
}

// switchedOff lists the pods to restore. It looks once at the pods of a controller that say the same of their mode.
func switchedOff(ctx context.Context, cluster *live.Cluster) (pods []*corev1.Pod) {
	type alike struct {
		owner  live.Owner
		own    string
		hasOwn bool
	}
	off, keys := map[alike]bool{}, []string{model.KeyMode}
	for pod := range cluster.Pods() {
		if !touched(pod) {
			continue
		}
		key := alike{owner: live.OwnerOf(pod)}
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
