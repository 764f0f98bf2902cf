//go:build kubelet

package kubelet_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/test/testenv"
)

// history keeps every version of every pod, since polling would miss those that last only a moment.
type history struct {
	mu       sync.Mutex
	versions []version
}

type version struct {
	*corev1.Pod
	seen time.Time
}

func watchPods(t *testing.T, kube *testenv.Kube) *history {
	t.Helper()
	c, err := client.NewWithWatch(kube.Config, client.Options{})
	must(t, err)
	// Version 0 is served from the API server's cache, which this etcd can't bring up to date on request.
	changes, err := c.Watch(t.Context(), &corev1.PodList{}, &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	must(t, err)
	t.Cleanup(changes.Stop)
	h := &history{}
	go func() {
		for change := range changes.ResultChan() {
			if pod, ok := change.Object.(*corev1.Pod); ok {
				h.mu.Lock()
				h.versions = append(h.versions, version{pod, time.Now()})
				h.mu.Unlock()
			}
		}
	}()
	return h
}

// matching lists the versions that meet a condition, oldest first.
func (h *history) matching(holds func(*corev1.Pod) bool) []version {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.versions), func(v version) bool { return !holds(v.Pod) })
}

func (h *history) of(pod *corev1.Pod) []version {
	return h.matching(func(p *corev1.Pod) bool { return p.UID == pod.UID })
}

// await returns the first version of a pod that meets a condition.
func (h *history) await(t *testing.T, pod *corev1.Pod, what string, holds func(*corev1.Pod) bool) *corev1.Pod {
	t.Helper()
	var found []version
	testenv.Patiently(t, pod.Name+" "+what, func() bool {
		found = h.matching(func(p *corev1.Pod) bool { return p.UID == pod.UID && holds(p) })
		return len(found) > 0
	})
	return found[0].DeepCopy()
}
