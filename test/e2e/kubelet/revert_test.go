//go:build kubelet

package kubelet_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/test/testenv"
)

// reverts takes a pod that was sized at admission, and one that was resized in place.
func (w *world) reverts(t *testing.T, admitted, resized *corev1.Pod) {
	revert := []string{"revert", "--kubeconfig", w.kube.Kubeconfig, "-n", namespace}
	listed := testenv.Tare(t, append(revert, "--dry-run")...)
	for _, pod := range []*corev1.Pod{admitted, resized} {
		if !strings.Contains(listed, pod.Name) || same(spec(w.latest(t, pod)), oversized) {
			t.Errorf("a dry run must list %s, and leave it shrunken:\n%s", pod.Name, listed)
		}
	}

	t.Logf("tare revert:\n%s", testenv.Tare(t, revert...))
	for _, pod := range []*corev1.Pod{admitted, resized} {
		pod, _ = w.settled(t, pod, "to have its declared size", func(p *corev1.Pod) bool { return same(spec(p), oversized) })
		neverRestarted(t, pod)
	}
	reverted := w.pods(t)

	// Only a run that has seen the declared size again could ask for a second shrink.
	testenv.Patiently(t, "a plan for the reverted pod", func() bool {
		return testenv.Query[bool](t, w.database, fmt.Sprintf(
			`SELECT count(*) > 0 FROM tare.pod_recommendations WHERE pod = '%s' AND memory_current_bytes = memory_declared_bytes`, admitted.Name))
	})
	runs := w.runs(t)
	testenv.Patiently(t, "two more runs", func() bool { return w.runs(t) >= runs+2 })
	for i := range reverted {
		if now := w.latest(t, &reverted[i]); now.Generation != reverted[i].Generation {
			t.Errorf("pod %s was changed after the revert, to %v", now.Name, spec(now))
		}
	}
	if next := w.replace(t, admitted); !same(spec(next), oversized) {
		t.Errorf("after the revert, a new pod was admitted with %v", spec(next))
	}
}
