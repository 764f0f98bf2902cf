package fit

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/model"
)

func newPod(name, node string, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app"}}},
	}
	for _, change := range changes {
		change(pod)
	}
	return pod
}

// newNode is Ready, and takes 4 cores, 4 GiB and 10 pods.
func newNode(name string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"zone": "a"}},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("4Gi"), "pods": resource.MustParse("10")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func asking(name corev1.ResourceName, quantity string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{name: resource.MustParse(quantity)}
	}
}

func TestHowManyPodsFit(t *testing.T) {
	// The node has 4 cores, of which a neighbour takes 1. The replacement asks for 2.
	type world struct {
		node           corev1.Node
		neighbour, pod *corev1.Pod
		needed         model.Resources
	}
	taint := func(w *world) { w.node.Spec.Taints = []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectNoSchedule}} }
	shun := func(app string) func(*world) {
		return func(w *world) {
			w.neighbour.Labels = map[string]string{"app": "web"}
			w.pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
					TopologyKey: "zone", LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
				}},
			}}
		}
	}
	for name, c := range map[string]struct {
		change func(*world)
		placed int
	}{
		"room for one":              {func(*world) {}, 1},
		"a finished pod takes none": {func(w *world) { w.neighbour.Status.Phase = corev1.PodSucceeded }, 2},
		"requested by others":       {func(w *world) { asking(corev1.ResourceCPU, "2001m")(w.neighbour) }, 0},
		"needed by its plan":        {func(w *world) { w.needed.CPU = 2001 }, 0},
		"memory left by its plan":   {func(w *world) { w.needed.Memory = 3 * model.GiB; asking(corev1.ResourceMemory, "512Mi")(w.pod) }, 2},
		"no more pods":              {func(w *world) { w.node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("1") }, 0},
		"no GPU":                    {func(w *world) { asking("nvidia.com/gpu", "1")(w.pod) }, 0},
		"its own node":              {func(w *world) { w.pod.Spec.NodeName = "m" }, 0},
		"cordoned":                  {func(w *world) { w.node.Spec.Unschedulable = true }, 0},
		"not Ready":                 {func(w *world) { w.node.Status.Conditions = nil }, 0},
		"tainted":                   {taint, 0},
		"tolerated":                 {func(w *world) { taint(w); w.pod.Spec.Tolerations = []corev1.Toleration{{Key: "k"}} }, 1},
		"not selected":              {func(w *world) { w.pod.Spec.NodeSelector = map[string]string{"zone": "b"} }, 0},
		"anti-affinity":             {shun("web"), 0},
		"anti-affinity to others":   {shun("db"), 1},
	} {
		w := world{
			neighbour: newPod("neighbour", "m", asking(corev1.ResourceCPU, "1")), pod: newPod("web", "n", asking(corev1.ResourceCPU, "2")),
			node: *newNode("m"),
		}
		c.change(&w)
		cluster, placed := NewCluster([]Node{NewNode(&w.node, []*corev1.Pod{w.neighbour}, w.needed)}, nil), 0
		for _, fits := cluster.Place(Pod{Pod: w.pod}); fits; _, fits = cluster.Place(Pod{Pod: w.pod}) {
			placed++
		}
		equal(t, name, placed, c.placed)
	}
}

func TestANewNodeHoldsWhatItsDaemonSetsLeave(t *testing.T) {
	node := newNode("n")
	daemon := newPod("daemon", "n", asking(corev1.ResourceCPU, "1"))
	daemon.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
	pods := []*corev1.Pod{daemon, newPod("neighbour", "n", asking(corev1.ResourceCPU, "2"))}
	for request, want := range map[string]bool{"3": true, "3001m": false} {
		cluster := NewCluster([]Node{NewNode(node, pods, model.Resources{})}, nil)
		equal(t, request, cluster.PlaceOnNewNode(Pod{Pod: newPod("web", "n", asking(corev1.ResourceCPU, request))}), want)
	}
}

func TestWhatTheSchedulerCounts(t *testing.T) {
	cpu := func(quantity string) corev1.ResourceList {
		return corev1.ResourceList{"cpu": resource.MustParse(quantity)}
	}
	initContainer := func(quantity string, restart *corev1.ContainerRestartPolicy) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Spec.InitContainers = []corev1.Container{{Name: "init", RestartPolicy: restart, Resources: corev1.ResourceRequirements{Requests: cpu(quantity)}}}
		}
	}
	// The container asks for 1 core.
	for name, c := range map[string]struct {
		change     func(*corev1.Pod)
		millicores int64
	}{
		"a smaller init container": {initContainer("500m", nil), 1000},
		"a larger one":             {initContainer("3", nil), 3000},
		"a sidecar":                {initContainer("500m", new(corev1.ContainerRestartPolicyAlways)), 1500},
		"overhead":                 {func(pod *corev1.Pod) { pod.Spec.Overhead = cpu("250m") }, 1250},
		"a shrink under way": {func(pod *corev1.Pod) {
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", Resources: &corev1.ResourceRequirements{Requests: cpu("2")}}}
		}, 2000},
	} {
		equal(t, name, Requests(newPod("web", "", asking(corev1.ResourceCPU, "1"), c.change))[corev1.ResourceCPU], c.millicores)
	}
}

func TestNodesFillInOrderAndEachClusterStartsAfresh(t *testing.T) {
	nodes := []Node{NewNode(newNode("a"), nil, model.Resources{}), NewNode(newNode("b"), nil, model.Resources{})}
	for range 2 {
		cluster := NewCluster(nodes, nil)
		for _, c := range []struct{ cores, want string }{{"3", "a"}, {"2", "b"}, {"1", "a"}, {"3", ""}} {
			got, _ := cluster.Place(Pod{Pod: newPod("web", "", asking(corev1.ResourceCPU, c.cores))})
			equal(t, c.cores+" cores", got, c.want)
		}
	}
}
