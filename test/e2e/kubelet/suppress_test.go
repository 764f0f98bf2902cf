//go:build kubelet

package kubelet_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// suppresses runs two pods that each want the whole node, in a cluster without the power CRDs.
func (w *world) suppresses(t *testing.T) {
	cores := runtime.NumCPU()
	greedy := corev1.Container{
		Args:      []string{fmt.Sprint("-millicores=", 1000*cores)},
		Resources: corev1.ResourceRequirements{Requests: sim.Resources("400m", "32Mi")},
	}
	policies := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "volcano-system", Name: "volcano-agent-config"}, Data: window(-time.Hour, time.Hour)}
	must(t, w.kube.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: policies.Namespace}}))
	must(t, w.kube.Client.Create(t.Context(), policies))
	w.install(t, `{qos: {enabled: true, configMap: {namespace: volcano-system, name: volcano-agent-config}}, suppression: {enabled: true}}`)
	w.start(t, "applier")
	// In here, /sys/fs/cgroup holds only the cgroups that scripts/isolate.sh made.
	agent := w.release.Start(t, w.release.Pod(t, "agent", testenv.NodeName), testenv.Remap{Flags: []string{"--sys-root=/sys"}})
	online, batch := w.deploy(t, "online", greedy), w.deploy(t, "batch", greedy)
	online, _ = w.settled(t, online, "to start", ready)
	batch, _ = w.settled(t, batch, "to start", ready)
	awaitShare(t, "inside the window", batch, online, 0, 0.1)

	// On cgroup v1, the first limit moves the agent's quota to the container, where the second overwrites it.
	w.resize(t, online, "500m", cores+2)
	w.resize(t, batch, "450m", cores+1)
	awaitShare(t, "after a resize", batch, online, 0, 0.1)
	w.resize(t, batch, "500m", cores+2)
	awaitShare(t, "after a second resize", batch, online, 0, 0.1)
	testenv.Eventually(t, "a ready agent that names the pod", func() bool {
		code, _ := agent.Get(t, "/readyz")
		_, metrics := agent.Get(t, "/metrics")
		return code == http.StatusOK && strings.Contains(metrics, `pod="`+batch.Name+`"`) && !strings.Contains(metrics, online.Name)
	})

	// Windows end on the minute, which is too long to wait for.
	policies.Data = window(-time.Hour, -time.Minute)
	must(t, w.kube.Client.Update(t.Context(), policies))
	batch, cgroup := w.settled(t, batch, "to have its resized quota", ready)
	t.Logf("released to %+v", cgroup)
	awaitShare(t, "after the window", batch, online, 0.4, 0.6)
	neverRestarted(t, batch)

	must(t, w.kube.Client.DeleteAllOf(t.Context(), &appsv1.Deployment{}, client.InNamespace(namespace)))
	testenv.Eventually(t, "the pods to be gone", func() bool {
		var left corev1.PodList
		must(t, w.kube.Client.List(t.Context(), &left, client.InNamespace(namespace)))
		return len(left.Items) == 0
	})
	if exit := agent.Stop(); exit != 0 || strings.Contains(agent.Stderr(), "twins") {
		t.Errorf("the agent ended with status %d, or missed the power CRDs", exit)
	}
}

// window puts the pod named batch at level -1 between two times, counted from now.
func window(from, to time.Duration) map[string]string {
	now := time.Now().UTC()
	return map[string]string{"config.yaml": fmt.Sprintf(`globalConfig:
  timeBasedQoSPolicies:
  - {name: batch, startTime: %q, endTime: %q, selector: {matchLabels: {app: batch}}, targetQoSLevel: -1}
`, now.Add(from).Format("15:04"), now.Add(to).Format("15:04"))}
}

// resize returns once the kubelet says that the pod runs with the new CPU.
func (w *world) resize(t *testing.T, pod *corev1.Pod, request string, limitCores int) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"spec":{"containers":[{"name":%q,"resources":{"requests":{"cpu":%q},"limits":{"cpu":"%d"}}}]}}`, containerName, request, limitCores)
	must(t, w.kube.Client.SubResource("resize").Patch(t.Context(), pod.DeepCopy(), client.RawPatch(types.StrategicMergePatchType, patch)))
	testenv.Patiently(t, pod.Name+" to be resized", func() bool {
		now := w.latest(t, pod)
		cgroup, err := testenv.ReadCgroup(now)
		running := status(now).Resources
		return err == nil && running != nil && same(*running, spec(now)) && cgroup.CPUWeight == testenv.CgroupFor(spec(now)).CPUWeight
	})
}

// awaitShare waits for a pod's part of two pods' CPU time to be within bounds. It measures
// over a fixed amount of that time, so other work on the machine only makes it take longer.
func awaitShare(t *testing.T, when string, pod, other *corev1.Pod, least, most float64) {
	t.Helper()
	read := func() (own, both time.Duration) {
		own, err := testenv.CPUUsed(pod)
		must(t, err)
		others, err := testenv.CPUUsed(other)
		must(t, err)
		return own, own + others
	}
	ownBefore, bothBefore := read()
	testenv.Patiently(t, fmt.Sprintf("%s to get %g to %g of the CPU %s", pod.Name, least, most, when), func() bool {
		own, both := read()
		if both-bothBefore < time.Duration(runtime.NumCPU())*time.Second {
			return false
		}
		share := float64(own-ownBefore) / float64(both-bothBefore)
		t.Logf("%s, %s got %.1f%% of %s", when, pod.Name, 100*share, (both - bothBefore).Round(time.Millisecond))
		ownBefore, bothBefore = own, both
		return share >= least && share < most
	})
}
