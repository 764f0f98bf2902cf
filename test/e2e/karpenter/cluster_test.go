//go:build karpenter

package karpenter_test

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/rules/fit"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

const (
	nodeClass = `{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: default}}`
	// Its nodes have 4 cores and 16 GiB. It is as eager to take room away as a pool can be.
	nodePool = `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  limits: {cpu: 100}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s, budgets: [{nodes: 100%}]}
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      requirements:
      - {key: node.kubernetes.io/instance-type, operator: In, values: [s-4x-amd64-linux]}
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}`
)

func oneWebAtATime() *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"}, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{sim.WorkloadLabel: "web"}}, MaxUnavailable: new(intstr.FromInt32(1)),
	}}
}

func (w *world) pods(options ...client.ListOption) []corev1.Pod {
	var pods corev1.PodList
	w.must(w.kube.Client.List(w.t.Context(), &pods, append(options, client.InNamespace(namespace))...))
	return pods.Items
}

func (w *world) nodes() []corev1.Node {
	var nodes corev1.NodeList
	w.must(w.kube.Client.List(w.t.Context(), &nodes))
	for i := range nodes.Items {
		w.seen[nodes.Items[i].Name] = true
	}
	return nodes.Items
}

func (w *world) nodeNames() (names []string) {
	for _, node := range w.nodes() {
		names = append(names, node.Name)
	}
	return names
}

// allRunning is false while a pod or a node is on its way in or out. Karpenter taints a node at both ends of its life.
func (w *world) allRunning() bool {
	if slices.ContainsFunc(w.nodes(), func(node corev1.Node) bool { return !fit.Schedulable(&node) || len(node.Spec.Taints) > 0 }) {
		return false
	}
	missing := 0
	for i := range shop {
		missing += int(shop[i].Replicas)
	}
	for _, pod := range w.pods() {
		if missing--; pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil || pod.Status.ObservedGeneration != pod.Generation {
			return false
		}
	}
	return missing == 0
}

// expectNoneStarved fails if, in any minute, the pods of a node want more than it has.
func (w *world) expectNoneStarved(snapshot *sim.Snapshot, from, to time.Time) {
	w.t.Helper()
	for at := to; at.After(from); at = at.Add(-time.Minute) {
		for _, node := range snapshot.Nodes {
			var wanted sim.Sample
			for i := range snapshot.Pods {
				if pod := &snapshot.Pods[i]; pod.Spec.NodeName == node.Name {
					used := usageOf(pod, at)
					wanted.Cores, wanted.Bytes = wanted.Cores+used.Cores, wanted.Bytes+used.Bytes
				}
			}
			if room := node.Status.Allocatable; wanted.Cores > room.Cpu().AsApproximateFloat64() || wanted.Bytes > room.Memory().AsApproximateFloat64() {
				w.t.Fatalf("at %s, the pods of %s want %.2f cores and %.1f GiB\n%s", at.Format(time.Kitchen), node.Name, wanted.Cores, wanted.Bytes/(1<<30), w.layout())
			}
		}
	}
}

// layout lists each node's pods with their CPU requests.
func (w *world) layout() (text string) {
	for _, node := range w.nodeNames() {
		text += node + ":"
		for _, pod := range w.pods(client.MatchingFields{"spec.nodeName": node}) {
			text += fmt.Sprintf(" %s=%s", pod.Labels[sim.WorkloadLabel], pod.Spec.Containers[0].Resources.Requests.Cpu())
		}
		text += "\n"
	}
	return text
}

// round has Karpenter look at every node once, and reports whether the nodes are still the same.
// A resize alone makes it look only after 5 minutes, and any edit of a pool at once.
func (w *world) round() (same bool) {
	w.t.Helper()
	before, rounds := w.nodeNames(), w.karpenter.Rounds(w.t)
	pool := &unstructured.Unstructured{}
	pool.SetAPIVersion("karpenter.sh/v1")
	pool.SetKind("NodePool")
	pool.SetName("default")
	w.must(w.kube.Client.Patch(w.t.Context(), pool, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"weight":%d}}`, rounds%100+1))))
	testenv.Patiently(w.t, "a round of consolidation", func() bool { return w.karpenter.Rounds(w.t) > rounds })
	w.awaitCalm()
	return slices.Equal(w.nodeNames(), before)
}

// consolidate lets Karpenter take all the room that it can, and counts the nodes left. A round can also come to nothing
// because the cluster changed under it, so it takes two in a row.
func (w *world) consolidate() int {
	w.t.Helper()
	for quiet, rounds := 0, 0; quiet < 2; rounds++ {
		if quiet++; !w.round() {
			quiet = 0
		}
		if rounds == 20 {
			w.t.Fatalf("Karpenter doesn't come to rest, and has made %d nodes\n%s", len(w.seen), w.layout())
		}
	}
	w.t.Logf("at %s:\n%s", w.clock.Now().Format(time.Kitchen), w.layout())
	return len(w.nodes())
}
