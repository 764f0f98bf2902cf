package undo

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// unreadable refuses a pod whose record of the declared size is mangled; else it is nil.
func unreadable(pod *corev1.Pod, subject guard.Subject) []model.Action {
	if _, err := kube.Annotation[kube.Sizes](pod, model.KeyOriginalResources); err != nil {
		return []model.Action{journal.About(subject.Pod, "", actionType, model.OutcomeRefused, model.Note{Code: model.CodeNeedsRestart, Text: err.Error()})}
	}
	return nil
}

// nearestToDeclared brings a pod as near to its declared size as can be done in place, and without harm.
func nearestToDeclared(pod *corev1.Pod, subject guard.Subject) *guard.Proposal {
	p := guard.Propose(subject, guard.Undo)
	for i := range p.Containers {
		c := &p.Containers[i]
		for _, r := range model.AllResources {
			p.SetLimit(c, r, c.Declared.Limits.Get(r))
			p.SetRequest(c, r, c.Declared.Requests.Get(r))
		}
		switch declared, inForce := c.Declared.Limits.Memory, podsize.Actual(pod, c.Container).Limits.Memory; {
		case declared == 0 && c.From.Limits.Memory > 0:
			p.LiftLimit(c)
		case declared > 0 && inForce > declared:
			// Usage is not known here, and the limit was raised because the container needed it.
			p.ChangeLimit(c, model.Memory, inForce.Amount(), guard.Clamp(model.CodeLimitInUse, "the memory limit is not lowered to near what is in use"))
		}
	}
	podsize.StateOf(pod).Refusal.Avoid(p.Guard())

	// A pod that was admitted smaller may be on a node that could never have held it.
	for _, r := range model.AllResources {
		var tooBig podsize.Values
		allocatable := p.MaxRequests.Get(r)
		tooBig.Requests[r] = allocatable > 0 && p.Pod.Footprint(p.Sizes()).Get(r) > allocatable
		podsize.DropRaises(p, tooBig, guard.Skip(model.CodeNodeSize, "the declared %s request is more than the node's %s", r, r.Format(allocatable)))
	}
	return p
}

// leftovers has an action for each container that stays different from what was declared.
func leftovers(p *guard.Proposal) (actions []model.Action) {
	byNode := func(n model.Note) bool { return n.Code == model.CodeInfeasible || n.Code == model.CodeNodeSize }
	for _, c := range p.Containers {
		if c.To == c.Declared {
			continue
		}
		why := model.Note{Code: model.CodeNeedsRestart, Text: c.Notes.Reason()}
		if why.Text == "" {
			why.Text = "Kubernetes can't remove a request or a limit in place"
		}
		action := journal.Resize(p.Pod, c.Name, actionType, model.OutcomeSkipped, why, c.To, c.Declared)
		if slices.ContainsFunc(c.Notes, byNode) {
			action.Outcome = model.OutcomeRefused
		}
		actions = append(actions, action)
	}
	return actions
}
