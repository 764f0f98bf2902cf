//go:build kubelet

package kubelet_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// needing is a container that holds so many MiB, under a limit of 64. It runs for
// a moment first, since the kubelet lifts a pod's own limit only while a container runs.
func needing(memory int) corev1.Container {
	return corev1.Container{
		Args:      []string{fmt.Sprint("-memory=", memory), "-delay=5s"},
		Resources: corev1.ResourceRequirements{Requests: sim.Resources("50m", "32Mi"), Limits: sim.Resources("", "64Mi")},
	}
}

// deployLooping returns a pod that has been killed twice, and that the kubelet is backing off from.
func (w *world) deployLooping(t *testing.T) *corev1.Pod {
	t.Helper()
	return w.history.await(t, w.deploy(t, "looping", needing(90)), "to be in CrashLoopBackOff", func(pod *corev1.Pod) bool {
		s := status(pod)
		return s.State.Waiting != nil && s.State.Waiting.Reason == "CrashLoopBackOff" && s.RestartCount > 0 && !killedAt(pod).IsZero()
	})
}

func (w *world) healsLooping(t *testing.T, pod *corev1.Pod) {
	w.recovers(t, pod, 90, 128)
	w.awaitRecord(t, pod, "heal", "TareHealApplied")
}

func (w *world) healsTwice(t *testing.T) {
	pod := w.deploy(t, "hungry", needing(180))
	w.recovers(t, pod, 180, 256)
	w.awaitRecord(t, pod, "heal", "TareHealApplied")
	versions := w.history.of(pod)
	for i, v := range versions[1:] {
		if before := versions[i].Pod; memoryLimit(v.Pod) >= 2*memoryLimit(before) {
			if killedAt(before).IsZero() {
				t.Errorf("the limit changed with no OOM kill in the status: %v", status(before))
			}
			t.Logf("raised to %d MiB at most %s after the kill (target: 30s)", memoryLimit(v.Pod)/mib, v.seen.Sub(killedAt(before)).Round(100*time.Millisecond))
		}
	}

	next := w.replace(t, pod)
	if got := memoryLimit(next); !raisedTo(got, 256) {
		t.Fatalf("the next pod was created with a limit of %d MiB, want 256", got/mib)
	}
	neverRestarted(t, w.recovers(t, next, 180, 256))
}

// recovers waits until a pod runs under a limit, and really holds the memory that it needs. Both are in MiB.
func (w *world) recovers(t *testing.T, pod *corev1.Pod, needs, limit int64) *corev1.Pod {
	t.Helper()
	pod, cgroup := w.settled(t, pod, "to hold its memory", func(pod *corev1.Pod) bool {
		// Running alone proves nothing: it may be about to be killed again.
		used, err := testenv.MemoryInUse(pod)
		return err == nil && used >= needs*mib && ready(pod)
	})
	if !raisedTo(cgroup.MemoryLimit, limit) {
		t.Errorf("the cgroup's limit is %d MiB, want %d", cgroup.MemoryLimit/mib, limit)
	}
	return pod
}

// raisedTo allows for the nudges of 1 MiB that carry a raise to the pod's cgroup, but not for a doubling too many.
func raisedTo(bytes, limit int64) bool { return bytes >= limit*mib && bytes < (limit+32)*mib }

// killedAt is the time of the latest OOM kill, rounded down to a second; zero if the status shows none.
func killedAt(pod *corev1.Pod) time.Time {
	for _, ended := range []*corev1.ContainerStateTerminated{status(pod).State.Terminated, status(pod).LastTerminationState.Terminated} {
		if ended != nil && ended.Reason == "OOMKilled" {
			return ended.FinishedAt.Time
		}
	}
	return time.Time{}
}
