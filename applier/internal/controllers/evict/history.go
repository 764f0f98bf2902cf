package evict

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/eviction"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

var notReplaced = guard.Skip(model.CodeWorkloadBusy, "the workload's last evicted pod has no Ready replacement yet")

// history is the evictions not yet forgotten, oldest first.
type history []followUp

// blocksNode says why earlier evictions rule out another from a node under this plan; zero if they don't.
func (h history) blocksNode(node string, planned []*model.PodPlan) model.Note {
	for _, a := range h {
		switch {
		case a.Node != node:
		case slices.ContainsFunc(planned, func(pod *model.PodPlan) bool { return pod.UID == string(a.UID) }):
			return outdated
		case a.cameBack():
			return guard.Skip(model.CodeCameBack, "the last eviction didn't help: its replacement %s was scheduled here again", a.replacement.Name)
		}
	}
	return model.Note{}
}

// blocksPod says why earlier evictions rule out a pod's; zero if they don't. soon is true if that is worth waiting out.
// A replacement that has outgrown the size at which it was placed may move again: that is a new need, and no loop.
func (h history) blocksPod(pod *corev1.Pod, workload model.Workload, outgrown bool, now time.Time) (why model.Note, soon bool) {
	for _, a := range h {
		if a.replacement != nil && a.replacement.UID == pod.UID && !outgrown {
			return guard.Skip(model.CodeReplacement, "the pod replaces one that Tare evicted, and needs no more than it did then"), false
		}
	}
	for _, a := range slices.Backward(h) {
		if a.Workload == workloadV1(workload) && !a.Replaced {
			return notReplaced, now.Sub(a.At) < patience
		}
	}
	return model.Note{}, false
}

// blocksMoveBack says why earlier evictions rule out moving a workload's pod to a better unit; zero if they don't.
func (h history) blocksMoveBack(workload model.Workload) model.Note {
	for _, a := range h {
		switch {
		case a.Workload != workloadV1(workload):
			if a.onItsWay() {
				return guard.Skip(model.CodeRateLimited, "the last pod that was moved back has no replacement on a node yet")
			}
		case a.Stranded != "":
			return guard.Skip(model.CodeStranded, "the replacement of the last pod that was moved back came to no better unit")
		case !a.Replaced:
			return notReplaced
		}
	}
	return model.Note{}
}

// limits reports whether the cluster has had its evictions for now.
func (h history) limits(now time.Time, interval time.Duration) bool {
	return len(h) >= eviction.MostRecords || len(h) > 0 && now.Sub(h[len(h)-1].At) < interval
}
