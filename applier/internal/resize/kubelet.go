package resize

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
)

// The wait after a refusal doubles from the first to the longest.
const (
	firstBackOff   = 5 * time.Minute
	longestBackOff = 24 * time.Hour
)

// condition finds the kubelet's word on the pod's present spec; nil if it has none with that reason.
func condition(pod *corev1.Pod, kind corev1.PodConditionType, reason string) *corev1.PodCondition {
	for i, c := range pod.Status.Conditions {
		// An error in progress keeps the generation that it began with.
		current := c.ObservedGeneration == 0 || c.ObservedGeneration >= pod.Generation || kind == corev1.PodResizeInProgress
		if c.Type == kind && c.Status == corev1.ConditionTrue && c.Reason == reason && current {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// recover takes back a resize that the kubelet can't carry out, since one left in the
// spec blocks later ones and misleads the scheduler. It reports whether there was one.
func (p *pass) recover(ctx context.Context, pod *pod) bool {
	infeasible := condition(pod.object, corev1.PodResizePending, corev1.PodReasonInfeasible)
	failed := condition(pod.object, corev1.PodResizeInProgress, corev1.PodReasonError)
	if infeasible == nil && failed == nil || pod.object.Annotations[model.KeyOriginalResources] == "" {
		return false
	}
	back := guard.Propose(pod.subject, guard.Undo)
	for i := range back.Containers {
		c := &back.Containers[i]
		for _, r := range model.AllResources {
			if actual := podsize.Running(pod.object, c.Container); infeasible != nil {
				back.SetLimit(c, r, actual.Limits.Get(r))
				back.SetRequest(c, r, actual.Requests.Get(r))
			} else if r == model.Memory && actual.Limits.Memory > c.From.Limits.Memory {
				back.SetLimit(c, r, actual.Limits.Get(r))
			} else if r == model.Memory && actual.Limits.Memory == 0 && c.From.Limits.Memory > 0 {
				back.LiftLimit(c)
			}
		}
	}
	if !back.Guard().Changed() {
		return false
	}

	why, refused := model.Note{Code: model.CodeResizeError}, failed
	next := pod.state
	next.Step = podsize.Step{}
	next.Refusal.Until = p.now.Add(min(firstBackOff<<min(next.Refusal.Count, 10), longestBackOff))
	next.Refusal.Count++
	if infeasible != nil {
		why.Code, refused = model.CodeInfeasible, infeasible
		next.Refusal.Remember(back)
	}
	why.Text = "the kubelet said: " + refused.Message
	if p.write(ctx, podsize.Write{Type: "restore", Why: why, Pod: pod.object, Proposal: back, Before: next.Save}) {
		p.actions = append(p.actions, journal.About(back.Pod, "", actionType, model.OutcomeRefused, why))
	}
	return true
}

// heedKubelet holds back what the kubelet has refused, or is still busy with.
func (p *pass) heedKubelet(pod *pod) {
	proposal, refused := pod.proposal, pod.state.Refusal
	if p.now.Before(refused.Until) {
		proposal.HoldAll(guard.Skip(model.CodeBackOff, "backing off after the kubelet refused a resize"))
		p.revisit(refused.Until)
		return
	}
	refused.Avoid(proposal)
	if deferred := condition(pod.object, corev1.PodResizePending, corev1.PodReasonDeferred); deferred != nil {
		// The kubelet tries again by itself once there is room. Asking for less may help; asking for more can't.
		why := guard.Skip(model.CodeDeferred, "the node has no room for the last raise yet: %s", deferred.Message)
		proposal.NoteAll(why)
		for i := range proposal.Containers {
			for _, r := range model.AllResources {
				proposal.Cap(&proposal.Containers[i], r, proposal.Containers[i].From.Requests.Get(r), why)
			}
		}
	}
}
