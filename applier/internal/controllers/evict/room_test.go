package evict

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/model"
)

func asking(name corev1.ResourceName, quantity string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{name: resource.MustParse(quantity)}
	}
}

func TestSeat(t *testing.T) {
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
		seats  int
	}{
		"room for one":              {func(*world) {}, 1},
		"a finished pod takes none": {func(w *world) { w.neighbour.Status.Phase = corev1.PodSucceeded }, 2},
		"requested by others":       {func(w *world) { asking(corev1.ResourceCPU, "2001m")(w.neighbour) }, 0},
		"needed by its plan":        {func(w *world) { w.needed.CPU = 2001 }, 0},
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
			neighbour: replica("neighbour", "m", 0, asking(corev1.ResourceCPU, "1")), pod: replica("web", "n", 0, asking(corev1.ResourceCPU, "2")),
			node: corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: "m", Labels: map[string]string{"zone": "a"}},
				Status: corev1.NodeStatus{
					Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourcePods: resource.MustParse("10")},
					Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
				},
			},
		}
		c.change(&w)
		s, seats := seating{hosts: []host{newHost(&w.node, []*corev1.Pod{w.neighbour}, w.needed)}}, 0
		for s.seat(w.pod) {
			seats++
		}
		equal(t, name, seats, c.seats)
	}
}
