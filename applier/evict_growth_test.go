package applier_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/test/testenv"
)

func (h *harness) merge(object client.Object, patch string) {
	h.t.Helper()
	must(h.t, h.kube.Client.Patch(h.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func parsed(t *testing.T, manifest string) *unstructured.Unstructured {
	var object unstructured.Unstructured
	must(t, yaml.Unmarshal([]byte(manifest), &object))
	return &object
}

// stuck has a pod that must go, on an autoscaled node, and no node with room for it.
func stuck(t *testing.T, nodePatch string) *crowded {
	h := newCrowded(t, "900m")
	// A label that holds a node's own name is taken to be different on a new node.
	pool := h.name + "-pool"
	for _, node := range []string{h.name, h.spare} {
		h.merge(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, fmt.Sprintf(`{"metadata":{"labels":{"pool":%q}}}`, pool))
	}
	h.merge(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.name}}, nodePatch)
	h.add("web", func(pod *corev1.Pod) { pod.Spec.NodeSelector["pool"] = pool })
	d := h.shortage(1, "web")
	h.publishRun(d)
	h.start()
	h.awaitAction("web", "evict skipped nowhere_to_go")
	return h
}

func TestAPodIsEvictedIntoANodePoolOnlyIfThatCanGrow(t *testing.T) {
	must(t, client.IgnoreAlreadyExists(testenv.Cluster(t).Client.Create(t.Context(), parsed(t, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodepools.karpenter.sh}
spec:
  group: karpenter.sh
  scope: Cluster
  names: {kind: NodePool, plural: nodepools}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`))))
	h := stuck(t, `{"metadata":{"labels":{"karpenter.sh/nodepool":"general"}}}`)
	pool := parsed(t, `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec: {replicas: 2}
status: {resources: {cpu: "8", nodes: "2"}, conditions: [{type: Ready, status: "True"}]}`)
	testenv.Eventually(t, "NodePools to be served", func() bool { return h.kube.Client.Create(t.Context(), pool) == nil })
	t.Cleanup(func() { must(t, h.kube.Client.Delete(context.Background(), pool)) })
	h.awaitEvicted("")

	// A node has 4 cores.
	h.merge(pool, `{"spec":{"replicas":null,"limits":{"cpu":11}}}`)
	h.awaitEvicted("")
	h.merge(pool, `{"spec":{"limits":{"cpu":12,"nodes":"2"}}}`)
	h.awaitEvicted("")
	h.merge(pool, `{"spec":{"limits":{"nodes":"3"}}}`)
	h.awaitEvicted("web")
}

func TestAPodIsEvictedIntoANodeGroupOnlyBelowItsMaximum(t *testing.T) {
	h := stuck(t, `{"spec":{"providerID":"gce://shop/europe-west1-b/gke-shop-web-1a2b3c4d-x9z1"}}`)
	status := func(maxSize int) map[string]string {
		return map[string]string{"status": fmt.Sprintf(`
autoscalerStatus: Running
clusterWide: {health: {status: Healthy, lastProbeTime: %q}}
nodeGroups:
- name: https://www.googleapis.com/compute/v1/projects/shop/zones/europe-west1-b/instanceGroups/gke-shop-web-1a2b3c4d-grp
  health: {status: Healthy, cloudProviderTarget: 3, minSize: 1, maxSize: %d}`, time.Now().Format(time.RFC3339Nano), maxSize)}
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "cluster-autoscaler-status"}, Data: status(3)}
	h.create(configMap)
	t.Cleanup(func() { must(t, h.kube.Client.Delete(context.Background(), configMap)) })
	h.awaitEvicted("")

	configMap.Data = status(4)
	must(t, h.kube.Client.Update(t.Context(), configMap))
	h.awaitEvicted("web")
}
