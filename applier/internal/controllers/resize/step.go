package resize

import (
	"time"

	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

func newStep(pod *pod, now time.Time, canary bool) podsize.Step {
	s := podsize.Step{At: now.UTC().Truncate(time.Millisecond), Canary: canary, Before: map[string]podsize.Before{}}
	for _, c := range pod.proposal.Containers {
		b := podsize.Before{Size: c.From}
		if planned := pod.planned(c.Name); planned != nil {
			b.CPUStall = planned.CPUWait
		}
		if status := kube.Status(pod.object, c.Name); status != nil {
			b.Restarts = status.RestartCount
		}
		for _, r := range model.AllResources {
			b.Restarting = b.Restarting || c.Changes(r) && c.RestartsOnResize[r]
		}
		s.Before[c.Name] = b
	}
	return s
}
