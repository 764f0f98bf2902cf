package applier_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// oomKill reports a kill once the last resize has taken effect, and leaves the container in CrashLoopBackOff.
func (h *harness) oomKill(name string) {
	h.t.Helper()
	testenv.Eventually(h.t, "the size to take effect", func() bool {
		return kube.Size(*h.get(name).Status.ContainerStatuses[0].Resources) == h.size(name)
	})
	h.clock.skip(20 * time.Second)
	h.report(name, func(s *corev1.PodStatus) {
		c := &s.ContainerStatuses[0]
		c.RestartCount++
		c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, FinishedAt: metav1.NewTime(h.clock.Now())}
	})
}

// comeBack reports that a raised container runs again, and waits until the healer has seen its nudge arrive.
func (h *harness) comeBack(name string) {
	h.t.Helper()
	nudged := h.size(name).Limits.Memory + mi
	h.report(name, func(s *corev1.PodStatus) {
		s.ContainerStatuses[0].State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	})
	testenv.Eventually(h.t, "the nudge to arrive", func() bool {
		return h.size(name).Limits.Memory == nudged && h.get(name).Annotations[model.KeyResizeState] == ""
	})
}

func TestOOMKillsDoubleTheLimitUntilItLooksLikeALeak(t *testing.T) {
	h := newHarness(t)
	h.pod("web", limited(requests(100, 100*mi), 0, 200*mi))
	h.start()
	for _, limit := range []model.Bytes{400 * mi, 802 * mi, 1606 * mi} {
		h.oomKill("web")
		h.awaitSize("web", limited(requests(100, 100*mi), 0, limit))
		h.comeBack("web")
	}
	h.oomKill("web")
	h.awaitAction("web", "heal refused probable_leak")
	equal(t, "resizes", len(h.written("pods/web/resize 200")), 6)

	// A plan that knows nothing of the kills must not take the raises back.
	h.pass("later", h.plan("web", limited(requests(100, 100*mi), 0, 400*mi)))
	equal(t, "limit", h.size("web").Limits.Memory, 1607*mi)
}

// A real kubelet leaves the pod's cgroup as it is when it resizes a container that is down.
func TestKillsBeforeARaiseReachesThePodAreNoLeak(t *testing.T) {
	h := newHarness(t)
	h.pod("web", limited(requests(100, 100*mi), 0, 200*mi))
	h.start()
	for range 7 {
		h.oomKill("web")
		h.awaitSize("web", limited(requests(100, 100*mi), 0, 400*mi))
	}
	h.awaitAction("web", "heal refused needs_restart")
	equal(t, "resizes", len(h.written("pods/web/resize 200")), 1)
}

func TestHealing(t *testing.T) {
	h := newHarness(t)
	small := limited(requests(100, 100*mi), 0, 200*mi)
	cases := map[string]struct {
		before, want model.Size
		action       string
	}{
		"guaranteed": {limited(requests(100, 200*mi), 100, 200*mi), limited(requests(100, 400*mi), 100, 400*mi), "heal applied oom"},
		"huge":       {limited(small, 0, 10*gi), limited(small, 0, 16*gi), "heal clamped node_size"},
		"unlimited":  {requests(100, 100*mi), requests(100, 100*mi), "heal skipped no_limit"},
		"restarting": {small, limited(small, 0, 400*mi), "heal applied oom"},
	}
	for name, c := range cases {
		h.pod(name, c.before, func(pod *corev1.Pod) {
			if name == "restarting" {
				pod.Spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: "memory", RestartPolicy: corev1.RestartContainer}}
			}
		})
	}
	h.pod("watched", small, annotated(model.KeyMode, "recommend"))
	// A quota that would forbid any other raise doesn't stop healing.
	quota := &corev1.ResourceQuota{ObjectMeta: h.meta("q"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"requests.memory": *resourceOf("8Gi")}}}
	h.create(quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{"requests.memory": *resourceOf("1Gi")}}
	must(t, h.kube.Client.Status().Update(t.Context(), quota))
	h.start()
	h.oomKill("watched")
	for name, c := range cases {
		h.oomKill(name)
		h.awaitAction(name, c.action)
		h.awaitSize(name, c.want)
	}
	if writes := h.written("pods/watched"); len(writes) > 0 || slices.Contains(h.actions("watched"), "heal applied oom") {
		t.Errorf("a pod in recommend mode was healed: %v", writes)
	}
}

func TestADeferredRaiseDoesNotHoldUpHealing(t *testing.T) {
	h := newHarness(t)
	h.pod("neighbour", requests(3000, gi))
	h.pod("web", limited(requests(500, 100*mi), 0, 200*mi))
	h.start()
	h.publish(h.plan("web", limited(requests(2000, 100*mi), 0, 200*mi)))
	h.awaitAction("web", "resize skipped deferred")
	h.report("web", func(s *corev1.PodStatus) {
		s.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: "OOMKilled", FinishedAt: metav1.Now()}
	})
	testenv.Eventually(t, "the limit to take effect", func() bool {
		return kube.Size(*h.get("web").Status.ContainerStatuses[0].Resources) == limited(requests(500, 100*mi), 0, 400*mi)
	})
}
