package resize

import (
	"slices"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// refuse reports that a pod can't have the size that it should. A refusal makes a Warning Event, and counts for the alert.
func (p *pass) refuse(pod *pod, why model.Note) {
	p.actions = append(p.actions, journal.About(pod.subject.Pod, "", actionType, model.OutcomeRefused, why))
}

func deferredNote(message string) model.Note {
	return guard.Skip(model.CodeDeferred, "the node has no room for the last raise yet: %s", message)
}

// reportUnmet reports the raises that wait in the kubelet, and those that were never sent, for lack of room.
func (p *pass) reportUnmet(pod *pod) {
	if deferred := podsize.Deferred(pod.object); deferred != nil {
		action := journal.About(pod.subject.Pod, "", actionType, model.OutcomeRefused, deferredNote(deferred.Message))
		action.At = deferred.LastTransitionTime.Time
		p.actions = append(p.actions, action)
	}
	if pod.plan == nil || !p.Plans.Fresh(p.snapshot) {
		return
	}
	for _, c := range pod.plan.Containers {
		needed := c.Target
		for _, r := range model.AllResources {
			if planned := c.Target.Requests.Get(r); !guard.InDeadBand(r, planned, planned+c.Unmet.Get(r)) {
				needed.Requests.Set(r, planned+c.Unmet.Get(r))
			}
		}
		if needed != c.Target {
			why := guard.Skip(model.CodeNodeFull, "the node has no room for the raise")
			p.actions = append(p.actions, journal.Resize(pod.subject.Pod, c.Name, actionType, model.OutcomeRefused, why, c.Target, needed))
		}
	}
	if pod.proposal == nil {
		return
	}
	for _, c := range pod.proposal.Containers {
		if i := slices.IndexFunc(c.Notes, func(n model.Note) bool { return n.Code == model.CodeNodeSize }); i >= 0 {
			p.actions = append(p.actions, journal.About(pod.subject.Pod, c.Name, actionType, model.OutcomeRefused, c.Notes[i]))
		}
	}
}
