package chart_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// switchTo upgrades, lifts the pause of the step before, and starts the applier.
func (w *world) switchTo(t *testing.T, features string) testenv.Container {
	w.upgrade(t, features)
	testenv.Tare(t, "resume", "--kubeconfig", w.kube.Kubeconfig)
	w.plan(t)
	applier := w.start(t, "applier")
	applier.AwaitReady(t)
	return applier
}

func (w *world) taints(t *testing.T) {
	w.switchTo(t, `loadTaint: {enabled: true}`)
	w.awaitTaint(t)
	testenv.Eventually(t, "an Event about the node", func() bool {
		var events corev1.EventList
		must(t, w.kube.Client.List(t.Context(), &events, client.MatchingFields{"involvedObject.name": busyNode, "source": "tare"}))
		return len(events.Items) > 0
	})
}

func (w *world) awaitTaint(t *testing.T) {
	testenv.Eventually(t, "the load taint", func() bool { return len(w.node(t, busyNode).Spec.Taints) > 0 })
}

func (w *world) setsLevels(t *testing.T) {
	now := time.Now().UTC()
	w.create(t, newPod("batch", ecoNode))
	w.create(t, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: own, Name: "tare-qos"}, Data: map[string]string{"config.yaml": fmt.Sprintf(
		`globalConfig: {timeBasedQoSPolicies: [{name: yield, startTime: %q, endTime: %q, targetQoSLevel: -1, selector: {matchLabels: {%s: batch}}}]}`,
		now.Add(-6*time.Hour).Format("15:04"), now.Add(6*time.Hour).Format("15:04"), sim.WorkloadLabel)}})
	w.switchTo(t, `{qos: {enabled: true}, suppression: {enabled: true}}`)
	w.awaitLevel(t)
	testenv.Eventually(t, "the copy of the policies", func() bool {
		return w.kube.Client.Get(t.Context(), client.ObjectKey{Namespace: own, Name: "tare-qos-last-valid"}, &corev1.ConfigMap{}) == nil
	})

	// Simulated pods have no cgroups, so this shows only that the agent may read all that it asks for.
	agent := w.start(t, "agent")
	testenv.Eventually(t, "the agent to look for a pause of the low pod, and to publish its hardware", func() bool {
		return agent.Asked("GET /api/v1/namespaces/"+shop) && agent.Asked("PUT /apis/joulie.io/v1alpha1/nodehardwares/"+ecoNode+"/status")
	})
}

func (w *world) awaitLevel(t *testing.T) {
	testenv.Eventually(t, "the QoS level", func() bool { return w.pods(t, "batch")[0].Annotations[model.KeyQoSLevel] == "BE" })
}

func (w *world) places(t *testing.T) {
	unit := func(node string, priority, maxCount int32) scheduling.Unit {
		return scheduling.Unit{
			Name: node, Priority: &priority, MaxCount: &maxCount, NodeSelector: metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: node}},
		}
	}
	w.create(t, &scheduling.ResourcePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "render"}, Spec: scheduling.ResourcePolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: newPod("render", "").Labels}, Units: []scheduling.Unit{unit(fullNode, 2, 1), unit("calm", 1, 5)},
	}})
	applier := w.switchTo(t, `{placement: {enabled: true}, scheduler: {enabled: true}}`)
	w.start(t, "scheduler")
	w.awaitAdmission(t, newPod("render", ""), func(pod *corev1.Pod) bool { return pod.Spec.SchedulerName == "tare-scheduler" })
	for range 3 {
		// On a busy machine the webhook may time out, which lets a pod pass as it is.
		pod := newPod("render", "")
		pod.Spec.SchedulerName = "tare-scheduler"
		w.create(t, pod)
	}
	w.awaitCosts(t)
	testenv.Eventually(t, "the policy's status", func() bool {
		return applier.Asked("PUT /apis/" + scheduling.GroupVersion.String() + "/namespaces/shop/resourcepolicies/render/status")
	})
}

func (w *world) awaitCosts(t *testing.T) {
	testenv.Eventually(t, "the first unit to be full, and every pod to have a cost", func() bool {
		placed := map[string]int{}
		for _, pod := range w.pods(t, "render") {
			if pod.Annotations[corev1.PodDeletionCost] != "" {
				placed[pod.Spec.NodeName]++
			}
		}
		return maps.Equal(placed, map[string]int{fullNode: 1, "calm": 2})
	})
}

// awaitAdmission makes dry runs, since the API server learns of a webhook in its own time.
func (w *world) awaitAdmission(t *testing.T, pod *corev1.Pod, changed func(*corev1.Pod) bool) {
	t.Helper()
	testenv.Eventually(t, "the webhook to change a new pod", func() bool {
		admitted := pod.DeepCopy()
		must(t, w.kube.Client.Create(t.Context(), admitted, client.DryRunAll))
		return changed(admitted)
	})
}

func (w *world) caps(t *testing.T) {
	w.switchTo(t, `power: {enabled: true}`)
	agent := w.awaitCap(t)
	testenv.Eventually(t, "the agent to report the cap", func() bool {
		return agent.Asked("PATCH /apis/joulie.io/v1alpha1/nodetwins/" + ecoNode + "/status")
	})
	w.agentKeepsToItsNode(t)
}

func (w *world) awaitCap(t *testing.T) testenv.Container {
	agent := w.start(t, "agent")
	testenv.Eventually(t, "the cap", func() bool { return w.limit(t) == ecoLimit })
	return agent
}

// doesEverything returns the containers that have made the changes, and still run.
func (w *world) doesEverything(t *testing.T) []testenv.Container {
	crunch, web := w.pods(t, "crunch"), w.pods(t, "web")[0]
	applier := w.switchTo(t, everything)
	testenv.Eventually(t, "web to be resized in place", func() bool { return cpu(&w.pods(t, "web")[0]) == 200 })
	next := newPod("web", "")
	next.Annotations, next.OwnerReferences, next.Spec.Containers = map[string]string{model.KeyMode: "apply"}, web.OwnerReferences, web.Spec.Containers
	w.awaitAdmission(t, next, func(pod *corev1.Pod) bool { return cpu(pod) == 200 })
	w.awaitRows(t, "tare.actions WHERE action = 'evict' AND outcome = 'applied'")
	testenv.Eventually(t, "a pod of crunch to be replaced", func() bool {
		return slices.ContainsFunc(w.pods(t, "crunch"), func(pod corev1.Pod) bool { return pod.UID != crunch[0].UID && pod.UID != crunch[1].UID })
	})
	w.awaitTaint(t)
	w.awaitLevel(t)
	w.awaitCosts(t)
	return []testenv.Container{applier, w.awaitCap(t)}
}

func cpu(pod *corev1.Pod) int64 { return pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue() }

const everything = `{sizing: {apply: true}, eviction: {enabled: true}, loadTaint: {enabled: true}, power: {enabled: true},
  qos: {enabled: true}, suppression: {enabled: true}, placement: {enabled: true}, scheduler: {enabled: true}}`
