package live

import (
	"context"
	"reflect"
	goruntime "runtime"
	"testing"
	"weak"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// readPod has only fields that some reconciler reads.
func readPod(t *testing.T) *corev1.Pod {
	var pod corev1.Pod
	must(t, yaml.UnmarshalStrict([]byte(`
metadata:
  {name: a, namespace: b, uid: c, resourceVersion: "4", generation: 2, creationTimestamp: "2025-03-12T10:00:00Z", deletionTimestamp: "2025-03-12T12:00:00Z",
  labels: {any: label}, annotations: {any: annotation}, ownerReferences: [{kind: ReplicaSet, name: r, uid: u, controller: true}]}
spec:
  nodeName: n1
  os: {name: linux}
  nodeSelector: {pool: a}
  overhead: {cpu: 5m}
  resources: {limits: {cpu: 4}}
  tolerations: [{key: spot}]
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}, podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{}]}}
  topologySpreadConstraints: [{topologyKey: zone}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  initContainers: [{name: mesh, restartPolicy: Always, ports: [{hostPort: 81}]}]
  containers:
  - {name: app, image: app, ports: [{hostPort: 80}], resizePolicy: [{resourceName: cpu}], resources: {requests: {cpu: 2, example.com/gpu: 1}, limits: {memory: 1Gi}},
    env: [{name: '=tare', value: 0 cpu memory}, {name: LIMIT, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]}
status:
  phase: Running
  qosClass: Burstable
  conditions:
  - {type: Ready, status: "True", lastTransitionTime: "2025-03-12T10:01:00Z"}
  - {type: PodResizePending, status: "True", reason: Deferred, message: no room, observedGeneration: 2}
  - {type: PodResizeInProgress, status: "True", reason: Error}
  initContainerStatuses: [{name: mesh, state: {terminated: {reason: OOMKilled, finishedAt: "2025-03-12T11:00:00Z"}}}]
  containerStatuses:
  - {name: app, restartCount: 3, state: {running: {}}, lastState: {terminated: {reason: OOMKilled, finishedAt: "2025-03-12T11:00:00Z"}},
    allocatedResources: {cpu: 1}, resources: {requests: {cpu: 1}, limits: {memory: 1Gi}}}
`), &pod))
	return &pod
}

func TestTrimmingKeepsWhatIsReadAndSharesOnlyWhatIsEqual(t *testing.T) {
	var trimmer trimmer
	first, twin, resized := readPod(t), readPod(t), readPod(t)
	delete(resized.Spec.Containers[0].Resources.Requests, corev1.ResourceCPU)
	resized.Labels["canary"] = "true"
	want := []*corev1.Pod{readPod(t), readPod(t), resized.DeepCopy()}

	first.ManagedFields, first.Spec.Volumes = []metav1.ManagedFieldsEntry{{}}, append(first.Spec.Volumes, corev1.Volume{Name: "scratch"})
	first.Spec.Containers[0].Ports = append(first.Spec.Containers[0].Ports, corev1.ContainerPort{ContainerPort: 8080})
	first.Status.ContainerStatuses[0].ImageID = "sha256:0"
	pods := []*corev1.Pod{first, twin, resized}
	// A listed pod is trimmed twice.
	for range 2 {
		for _, pod := range pods {
			trimmer.trim(pod)
		}
		same(t, "pods", pods, want)
		same(t, "the twins share their containers", &first.Spec.Containers[0] == &twin.Spec.Containers[0], true)
		limits := func(pod *corev1.Pod) uintptr {
			return reflect.ValueOf(pod.Spec.Containers[0].Resources.Limits).Pointer()
		}
		same(t, "the resized pod shares its limits", limits(resized), limits(twin))
	}
}

func TestAListIsReadInPagesAndReturnedWhole(t *testing.T) {
	var asked []metav1.ListOptions
	source := &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
		asked = append(asked, options)
		page := &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: make([]corev1.Node, 2)}
		if page.Items[1].Status.Images = make([]corev1.ContainerImage, 1); options.Continue == "" {
			page.Continue = "next"
		}
		return page, nil
	}}
	list, err := toolscache.ToListerWithContext(new(trimmer).inPages(source)).ListWithContext(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	must(t, err)
	same(t, "requests", asked, []metav1.ListOptions{{Limit: 500}, {Limit: 500, Continue: "next"}})
	items, err := meta.ExtractList(list)
	must(t, err)
	same(t, "items", items, []runtime.Object{&corev1.Node{}, &corev1.Node{}, &corev1.Node{}, &corev1.Node{}})
	same(t, "the version to watch from", list.(metav1.ListInterface).GetResourceVersion(), "7")
}

func TestAListedPodDoesNotKeepItsPageAlive(t *testing.T) {
	var neighbour weak.Pointer[corev1.Pod]
	source := &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page := &corev1.PodList{Items: make([]corev1.Pod, 2)}
		if options.Continue == "" {
			page.Continue, neighbour = "next", weak.Make(&page.Items[1])
		}
		return page, nil
	}}
	list, err := toolscache.ToListerWithContext(new(trimmer).inPages(source)).ListWithContext(t.Context(), metav1.ListOptions{})
	must(t, err)
	// This is how an informer takes the items.
	items, err := meta.ExtractListWithAlloc(list)
	must(t, err)
	kept := items[0]
	goruntime.GC()
	same(t, "the page is freed", neighbour.Value() == nil, true)
	goruntime.KeepAlive(kept)
}
