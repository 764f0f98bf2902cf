package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

const (
	kubeletQuota = "200000 100000"
	leastQuota   = "5037 100000"
)

// busyWorld is a node with cgroup v2, whose CPU is all in use.
type busyWorld struct {
	*world
	namespace *corev1.Namespace
	ticks     int
}

func newBusyWorld(t *testing.T) *busyWorld {
	w := &busyWorld{world: newWorld(t), namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "busy-"}}}
	w.config.Suppression.Enabled = true
	w.must(w.kube.Client.Create(t.Context(), w.namespace))
	w.put("sys/fs/cgroup/cgroup.controllers", "cpu")
	w.tick()
	return w
}

func (w *busyWorld) tick() {
	w.ticks++
	w.put("proc/stat.new", fmt.Sprintf("cpu0 %d 0 0 0 0 0 0 0 0 0", 100*w.ticks))
	w.must(os.Rename(filepath.Join(w.root, "proc/stat.new"), filepath.Join(w.root, "proc/stat")))
	w.clock.Step(w.config.Suppression.Interval)
}

func cgroupOf(pod *corev1.Pod) string {
	return "sys/fs/cgroup/kubepods/besteffort/pod" + string(pod.UID)
}

func (w *busyWorld) lowPod(node string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace.Name, GenerateName: "low-", Annotations: map[string]string{model.KeyQoSLevel: "BE"}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	w.must(w.kube.Client.Create(w.Context(), pod))
	w.put(cgroupOf(pod)+"/cpu.max", kubeletQuota)
	w.put(cgroupOf(pod)+"/cpu.stat", "usage_usec 0")
	pod.Status.Phase = corev1.PodRunning
	w.must(w.kube.Client.Status().Update(w.Context(), pod))
	return pod
}

func (w *busyWorld) await(when string, pod *corev1.Pod, quota string) {
	w.Helper()
	testenv.Eventually(w, "the quota "+quota+" "+when, func() bool {
		w.tick()
		text, err := os.ReadFile(filepath.Join(w.root, cgroupOf(pod), "cpu.max"))
		return err == nil && strings.TrimSpace(string(text)) == quota
	})
}

func TestSuppressionFollowsTheCluster(t *testing.T) {
	w := newBusyWorld(t)
	w.config.SpecTimeout = time.Minute
	pod, elsewhere := w.lowPod(w.config.Node), w.lowPod("elsewhere")
	stop := w.run()
	annotate := func(key, value string) string { return fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, key, value) }
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}
	for _, c := range []struct {
		when  string
		cause func(value string)
	}{
		{"at a higher level", func(v string) { w.patch(pod, annotate(model.KeyQoSLevel, strings.Replace(v, "null", `"-1"`, 1))) }},
		{"in a paused namespace", func(v string) { w.patch(w.namespace, annotate(model.KeyPaused, v)) }},
		{"in a paused cluster", func(v string) { w.patch(system, annotate(model.KeyClusterPaused, v)) }},
		{"without the API server", func(v string) { w.cutOff.Store(v != "null") }},
	} {
		w.await("on a busy node", pod, leastQuota)
		c.cause(`"1"`)
		w.await(c.when, pod, kubeletQuota)
		c.cause("null")
	}
	w.await("on a busy node", pod, leastQuota)
	testenv.Eventually(t, "the metric of one pod", func() bool {
		w.tick()
		n, err := testutil.GatherAndCount(w.registry, "tare_agent_suppressed_pod_limit_cores")
		return err == nil && n == 1
	})
	w.await("on another node", elsewhere, kubeletQuota)
	stop()
	w.await("after a stop", pod, kubeletQuota)
}

func TestAPauseDoesNotWaitForThePoll(t *testing.T) {
	w := newBusyWorld(t)
	// The clock can't get this far before the test gives up.
	w.config.Interval, w.config.SpecTimeout = 1000*time.Hour, 2000*time.Hour
	pod := w.lowPod(w.config.Node)
	w.run()
	w.await("on a busy node", pod, leastQuota)
	w.patch(w.namespace, fmt.Sprintf(`{"metadata":{"annotations":{%q:"true"}}}`, model.KeyPaused))
	w.await("in a paused namespace", pod, kubeletQuota)
}

func TestAnAgentWithTheSwitchOffReleasesWhatWasLeft(t *testing.T) {
	w := newBusyWorld(t)
	w.config.Suppression.Enabled = false
	pod := w.lowPod(w.config.Node)
	w.put(cgroupOf(pod)+"/cpu.max", leastQuota)
	w.put("state/cpu-quotas.json", fmt.Sprintf(`{"kubepods/besteffort/pod%s": 200000}`, pod.UID))
	w.run()
	w.await("after the start", pod, kubeletQuota)
}

func TestSuppressionSettingsThatConflict(t *testing.T) {
	s := config.Default().Agent.Suppression
	s.Enabled = true
	if err := s.Check(config.AgentDaemonSet); err != nil {
		t.Error(err)
	}
	if err := s.Check(config.AgentPool); err == nil {
		t.Error("a pool may suppress")
	}
	s.LowPercent = s.HighPercent
	if err := s.Check(config.AgentDaemonSet); err == nil || !strings.Contains(err.Error(), "--suppress-low-percent") {
		t.Errorf("equal thresholds gave %v", err)
	}
}
