package plans

import (
	"cmp"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// Admission is the size for a new pod. The webhook gives it, and an eviction looks for room for it.
func (s *Snapshot) Admission(pod guard.Subject, fresh bool) *guard.Proposal {
	pod.MaxRequests = leastAllocatable(pod.MaxRequests, s.Workloads[s.WorkloadOf(pod.Pod)])
	// The pod gets the size that the run shows, unless that counts on evictions which this applier won't make.
	settings := *pod.Config
	settings.Strategy, settings.Evict, pod.Config = cmp.Or(s.Strategy, settings.Strategy), s.Evict && settings.Evict, &settings
	return sizing.Admission(pod, s.Evidence(pod.Pod, fresh))
}

// leastAllocatable is the least of the known bounds: that of the pod's node, if it names one, and its workload's.
func leastAllocatable(node model.Resources, workload []model.Recommendation) model.Resources {
	least := node
	for i := range workload {
		for _, r := range model.AllResources {
			if bound := workload[i].MaxRequests.Get(r); bound > 0 && (least.Get(r) == 0 || bound < least.Get(r)) {
				least.Set(r, bound)
			}
		}
	}
	return least
}
