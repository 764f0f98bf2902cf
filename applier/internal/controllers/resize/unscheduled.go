package resize

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

const (
	unscheduledLoop = "unscheduled"
	// nodeWait is how long an autoscaler has to bring a node for a pod that the webhook raised.
	nodeWait = 5 * time.Minute
)

var unscheduled = model.Note{Code: model.CodeUnscheduled, Text: "the pod has found no node, so it requests no more than it declares"}

func sizedAndWaiting(pod *corev1.Pod) bool {
	return placement.Waits(pod) && pod.Annotations[model.KeyAdmittedResources] != ""
}

// followUnscheduled looks after the pods that no node's pass sees. The webhook can't know whether a node has room for a raise.
func (c *Controller) followUnscheduled(m *loop.Manager) error {
	return m.AddLoop(&loop.Loop{Name: unscheduledLoop, Reconcile: c.withdrawRaise, ForPod: func(pod *corev1.Pod) (loop.Key, bool) {
		return client.ObjectKeyFromObject(pod), sizedAndWaiting(pod)
	}})
}

// withdrawRaise lets a pod that has waited too long start wherever its declared requests fit. It is raised again in place, once there is room.
func (c *Controller) withdrawRaise(ctx context.Context, key loop.Key) (time.Duration, error) {
	pod, pass := &corev1.Pod{}, journal.Pass{Loop: unscheduledLoop, Key: key}
	if err := c.Client.Get(ctx, key, pod); err != nil || !sizedAndWaiting(pod) {
		c.Journal.RecordPass(pass)
		return 0, client.IgnoreNotFound(err)
	}
	if wait := nodeWait - c.Clock.Since(pod.CreationTimestamp.Time); wait > 0 {
		return wait, nil
	}
	subject, err := c.Cluster.Subject(ctx, pod)
	if err != nil || subject.Mode() != model.ModeApply {
		return 0, err
	}
	for i := range subject.Pod.Containers {
		// Nothing runs yet.
		subject.Pod.Containers[i].RestartsOnResize = model.PerResource[bool]{}
	}
	p := guard.Propose(subject, guard.Urgent)
	if p.Guaranteed {
		// Its requests rose only with a limit that it can't run under.
		return 0, nil
	}
	for change, r := range p.All {
		// A request can't be removed in place.
		p.Cap(change, r, max(change.Declared.Requests.Get(r), r.Step()), unscheduled)
	}
	if !p.Guard().Changed() || p.Direction() != guard.Down {
		return 0, nil
	}
	actions, err := podsize.Write{Type: actionType, Why: unscheduled, Pod: pod, Proposal: p}.Do(ctx, c.Client)
	c.Journal.RecordPass(pass, actions...)
	return 0, optimistic.IgnoreOvertaken(err)
}
