package podsize

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// State is what the reconcilers remember of a pod. It is kept on the pod, so that it survives a change of leader.
type State struct {
	Step    Step
	Refusal Refusal
	// Reverted is true once all that can be put back in place has been. The pod's size is its owner's again.
	Reverted bool
	// Reverting holds, while a revert is under way, the size that each container ran at when that was last reported.
	Reverting map[string]model.Size
	// Raises holds, by container, the OOM raises that are not yet known to have reached the pod's cgroup.
	Raises map[string]Raise
}

// Step is the pod's latest step of a large shrink.
type Step struct {
	At time.Time
	// Canary is true if no other replica had yet run at the new size.
	Canary bool
	// Before holds each container as it was.
	Before map[string]Before
}

// Before is what a container is compared with, and put back to, after a step.
type Before struct {
	Size     model.Size
	Restarts int32
	// CPUStall is the share of time spent waiting for CPU, in the unit of the plan.
	CPUStall int32
	// Restarting is true if the step itself restarts the container, as the user allowed.
	Restarting bool
}

// Raise is a memory limit on its way up.
type Raise struct {
	// From and Restarts are the container's limit and restart count before it.
	From     model.Bytes
	Restarts int32
	// Sent is the latest limit written while the container ran, and SentIn the restart count of that run.
	Sent   model.Bytes
	SentIn int32
}

// RecordIncidents adds to the incidents in a pod's annotation.
func RecordIncidents(pod *corev1.Pod, added map[string]model.Incidents, now time.Time) {
	all := map[string]model.Incidents{}
	maps.Copy(all, kube.Incidents(pod))
	for container, incidents := range added {
		all[container] = all[container].Merge(incidents, now)
	}
	kube.SetIncidents(pod, all)
}
