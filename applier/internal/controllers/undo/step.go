package undo

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// progress is how far the revert of a pod has come.
type progress int

const (
	// written is right after a resize, and unanswered from then until the kubelet has done it or said no.
	written progress = iota
	unanswered
	// blocked is while the node or a quota is too full for the rest.
	blocked
	// finished is once all that can be put back in place has been.
	finished
)

var nodeFull = model.Note{Code: model.CodeNeedsRoom, Text: "its node is too full: the kubelet applies the size once there is room, or a new pod gets it elsewhere"}

// restorer reverts a pod in steps. It reports a size as put back, and forgets
// the original, only once the pod's status shows that the container has it.
type restorer struct {
	client  client.Client
	why     model.Note
	denials *podsize.Denials
}

// step does what is due for the pod as it is now.
func (r restorer) step(ctx context.Context, pod *corev1.Pod, subject guard.Subject) ([]model.Action, progress, error) {
	if refused := unreadable(pod, subject); refused != nil {
		return refused, finished, nil
	}
	if back, refused := podsize.TakeBack(pod, subject); refused && back.Why.Code == model.CodeInfeasible {
		actions, err := back.Do(ctx, r.client)
		return actions, written, err
	}
	p := nearestToDeclared(pod, subject)
	left := leftovers(p)
	podsize.Sequence(pod, p, r.denials)

	var waiting []model.Action
	if p.Changed() {
		actions, err := podsize.Write{Type: actionType, Pod: pod, Proposal: p, Denials: r.denials, Before: underWay(pod, p, false).Save}.Do(ctx, r.client)
		waiting = slices.DeleteFunc(actions, func(a model.Action) bool { return a.Outcome == model.OutcomeApplied })
		if err != nil || p.Changed() {
			return waiting, written, err
		}
	}
	if podsize.Deferred(pod) != nil {
		waiting = append(waiting, journal.About(p.Pod, "", actionType, model.OutcomeRefused, nodeFull))
	} else if !podsize.Arrived(pod, p) || podsize.Infeasible(pod) != nil {
		return waiting, unanswered, nil
	}

	write, reached := podsize.Write{Type: actionType, Pod: pod, Proposal: p, Before: forget}, finished
	if len(waiting) > 0 {
		write.Before, reached = underWay(pod, p, true).Save, blocked
	} else if len(left) > 0 {
		write.Before = podsize.State{Refusal: podsize.StateOf(pod).Refusal, Reverted: true}.Save
	}
	if _, err := write.Do(ctx, r.client); err != nil {
		return nil, unanswered, err
	}
	return slices.Concat(r.restored(pod, p), left, waiting), reached, nil
}

// underWay is the state of a pod during its revert. It drops the last shrink, which must not be rolled back later.
func underWay(pod *corev1.Pod, p *guard.Proposal, reported bool) podsize.State {
	was := podsize.StateOf(pod)
	next := podsize.State{Refusal: was.Refusal, Reverting: was.Reverting}
	if reported || next.Reverting == nil {
		next.Reverting = map[string]model.Size{}
		for _, c := range p.Containers {
			next.Reverting[c.Name] = podsize.Actual(pod, c.Container)
		}
	}
	return next
}

// restored has an action for each container whose size has changed since the last report.
func (r restorer) restored(pod *corev1.Pod, p *guard.Proposal) (actions []model.Action) {
	reported := podsize.StateOf(pod).Reverting
	for _, c := range p.Containers {
		has := podsize.Actual(pod, c.Container)
		if had, known := reported[c.Name]; known && had != has {
			actions = append(actions, journal.Resize(p.Pod, c.Name, actionType, model.OutcomeApplied, r.why, had, has))
		}
	}
	return actions
}

func forget(pod *corev1.Pod) {
	for _, key := range []string{model.KeyOriginalResources, model.KeyAdmittedResources, model.KeyResizeState, model.KeyIncidents} {
		delete(pod.Annotations, key)
	}
}
