package sizing

import (
	"maps"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// AsDecoupled gives the requests that a pod would have if its HPAs' utilisation targets were average values, and it were
// not kept Guaranteed. They are zero in a resource that would be no less than the static size. how is Admission, Hourly or Static.
func AsDecoupled(static *guard.Proposal, evidence []model.Evidence, how func(guard.Subject, []model.Evidence) *guard.Proposal) []model.Resources {
	requests := make([]model.Resources, len(evidence))
	for hpa := range static.HPAs {
		s := static.Subject
		if s.Supposed = guard.AsDecoupled; static.Guaranteed && !s.TightensLimits() {
			s = notKeptGuaranteed(s)
		}
		for i, c := range how(s, evidence).Containers {
			if r := hpa.Resource; hpa.Covers(c.Name) && c.To.Requests.Get(r) < static.Containers[i].To.Requests.Get(r) {
				requests[i].Set(r, c.To.Requests.Get(r))
			}
		}
	}
	return requests
}

// AsBurstable gives the static requests that a pod which is kept Guaranteed would have if it were not. They are zero for a container that would not shrink.
func AsBurstable(static *guard.Proposal, evidence []model.Evidence) []model.Resources {
	requests := make([]model.Resources, len(evidence))
	if !static.Guaranteed {
		return requests
	}
	for i, c := range Static(notKeptGuaranteed(static.Subject), evidence).Containers {
		if kept := static.Containers[i].To.Requests; !kept.Within(c.To.Requests) {
			requests[i] = c.To.Requests
		}
	}
	return requests
}

func notKeptGuaranteed(s guard.Subject) guard.Subject {
	pod := *s.Pod
	pod.Annotations = map[string]string{}
	maps.Copy(pod.Annotations, s.Pod.Annotations)
	pod.Annotations[model.KeyKeepGuaranteed], s.Pod = "false", &pod
	return s
}
