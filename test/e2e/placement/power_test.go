package placement_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// twins describes nodes as the applier would. They are not workers, so it leaves them alone.
func (w *world) twins(nodes []sim.Node, profile, class string, headroom float64) {
	for _, node := range nodes {
		twin := &v1alpha1.NodeTwin{ObjectMeta: metav1.ObjectMeta{Name: "of-" + node.Name}, Spec: v1alpha1.NodeTwinSpec{NodeName: node.Name, Profile: profile}}
		w.create(twin)
		twin.Status = v1alpha1.NodeTwinStatus{SchedulableClass: class, PredictedPowerHeadroomScore: &headroom, LastUpdated: new(metav1.Now())}
		w.check(w.kube.Client.Status().Update(w.Context(), twin))
		w.Cleanup(func() { w.check(w.kube.Client.Delete(context.WithoutCancel(w.Context()), twin)) })
	}
}

func TestAPerformancePodNeverLandsOnEcoOrDraining(t *testing.T) {
	w := newWorld(t)
	fast, eco, draining, labelled := w.nodes("fast", 1), w.nodes("eco", 1), w.nodes("draining", 1), w.nodes("labelled", 2)
	labelled[0].Labels[model.KeyPowerProfile], labelled[1].Labels[model.KeyPowerProfile] = string(model.ProfileEco), string(model.ProfileDraining)
	w.register(fast, eco, draining, labelled)
	w.twins(fast, v1alpha1.Performance, v1alpha1.Performance, 5)
	w.twins(eco, v1alpha1.Eco, v1alpha1.Eco, 100)
	w.twins(draining, v1alpha1.Performance, v1alpha1.Draining, 100)
	w.lead()
	pod := w.pod("hot", second)
	pod.Annotations = map[string]string{model.KeyWorkloadClass: "performance"}
	pod.Spec.Containers[0].Resources.Requests = sim.Resources("1", "1Gi")
	w.deploy(pod, 10)
	w.lands("hot", split{"fast": 8, "pending": 2})
	w.waits("hot", "4 node(s) are eco or draining")
}

func TestStandardPodsGoToEcoWhenPerformanceNodesAreCongested(t *testing.T) {
	// Only the other performance nodes differ, so it is the pressure that moves the pods.
	for name, c := range map[string]struct {
		headroom float64
		want     string
	}{"idle": {100, "fast"}, "congested": {0, "eco"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			fast, others, eco, draining := w.nodes("fast", 1), w.nodes("others", 9), w.nodes("eco", 1), w.nodes("draining", 1)
			for i := range others {
				others[i].Allocatable = sim.Resources("1m", "32Gi")
			}
			w.register(fast, others, eco, draining)
			w.twins(fast, v1alpha1.Performance, v1alpha1.Performance, 100)
			w.twins(others, v1alpha1.Performance, v1alpha1.Performance, c.headroom)
			w.twins(eco, v1alpha1.Eco, v1alpha1.Eco, 65)
			w.twins(draining, v1alpha1.Performance, v1alpha1.Draining, 100)
			w.lead()
			// Bare pods, since the scheduler spreads those of a Deployment.
			for _, suffix := range []string{"-1", "-2", "-3", "-4"} {
				pod := w.pod("web", second)
				pod.Name += suffix
				pod.Spec.Containers[0].Resources.Requests = sim.Resources("10m", "16Mi")
				w.create(pod)
			}
			w.lands("web", split{c.want: 4})
		})
	}
}

// recommend stores the world's nodes and pods as the collector would, and runs the recommender on them.
func (w *world) recommend(app string, flags ...string) {
	var nodes corev1.NodeList
	w.check(w.kube.Client.List(w.Context(), &nodes, client.MatchingLabels{"world": w.namespace}))
	inventory := model.Inventory{At: time.Now()}
	for _, object := range nodes.Items {
		node := kube.Node(&object, []string{"world"})
		node.Hardware, node.Scheduling = kube.Hardware(&object, config.Default().Power.GPUProductLabels), fit.DescribeNode(&object)
		inventory.Nodes = append(inventory.Nodes, node)
	}
	for _, object := range w.pods(app) {
		pod := kube.Pod(&object, nil, model.Keys())
		pod.Scheduling = fit.DescribePod(&object, nil, second)
		inventory.Pods = append(inventory.Pods, pod)
	}
	s, err := store.Open(w.Context(), w.database, config.Default().Cluster, slog.New(slog.DiscardHandler))
	w.check(err)
	defer s.Close()
	w.check(s.Migrate(w.Context()))
	w.check(s.WriteInventory(w.Context(), inventory))
	// The recommender doesn't run before a first batch of usage.
	through, err := s.Watermark(w.Context())
	w.check(err)
	if minute := inventory.At.UTC().Truncate(time.Minute); through.IsZero() {
		w.check(s.Write(w.Context(), model.Batch{Span: model.Span{From: minute.Add(-time.Minute), To: minute}}))
	}
	testenv.Tare(w.T, append([]string{"recommend", "--once", "--database-url", w.database}, flags...)...)
}

func TestPerformancePodsGetTheGPUsBesideDenserCPUNodes(t *testing.T) {
	w := newWorld(t)
	epyc, h100 := w.nodes("epyc", 4), w.nodes("h100", 2)
	for _, node := range epyc {
		node.Labels["joulie.io/hw.cpu-model"], node.Allocatable["cpu"] = "AMD_EPYC_9654", resource.MustParse("192")
	}
	for _, node := range h100 {
		node.Labels["joulie.io/hw.gpu-model"], node.Allocatable["nvidia.com/gpu"] = "NVIDIA_H100_SXM", resource.MustParse("8")
	}
	w.register(epyc, h100)
	w.Cleanup(func() { w.deleteAll(&v1alpha1.NodeTwin{}, client.HasLabels{"tare.sh/managed"}) })
	selector := "--power-node-selector=world=" + w.namespace
	w.recommend("train", selector)
	w.lead(selector, "--power-guard=0s", "--poll-interval=100ms")
	testenv.Eventually(t, "half of the nodes to be eco", func() bool {
		var nodes corev1.NodeList
		w.check(w.kube.Client.List(t.Context(), &nodes, client.MatchingLabels{"world": w.namespace, model.KeyPowerProfile: "eco"}))
		return len(nodes.Items) == 3
	})
	pod := w.pod("train", second)
	pod.Annotations = map[string]string{model.KeyWorkloadClass: "performance"}
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("8")}
	w.deploy(pod, 2)
	w.lands("train", split{"h100": 1, "pending": 1})
	w.recommend("train", selector)
	w.lands("train", split{"h100": 2})
}

// Each family has two nodes, of which the second by name goes to eco.
func TestCommonGPUsAreKnownAndKeepANodeForPerformancePods(t *testing.T) {
	w := newWorld(t)
	rated := map[string]float64{"NVIDIA-A100-SXM4-80GB": 400, "NVIDIA-H200": 700, "NVIDIA-B200": 1000, "Tesla-V100-SXM2-32GB": 300, "NVIDIA-A40": 300}
	wanted := split{}
	for product := range rated {
		nodes := w.nodes(strings.ToLower(product), 2)
		for _, node := range nodes {
			node.Labels["nvidia.com/gpu.product"], node.Allocatable[sim.GPU] = product, resource.MustParse("4")
		}
		w.register(nodes)
		wanted[strings.ToLower(product)] = 1
	}
	w.Cleanup(func() { w.deleteAll(&v1alpha1.NodeTwin{}, client.HasLabels{"tare.sh/managed"}) })
	selector := "--power-node-selector=world=" + w.namespace
	w.recommend("train", selector)
	w.lead(selector, "--power-guard=0s", "--poll-interval=100ms")
	for product, watts := range rated {
		name := w.namespace + "-" + strings.ToLower(product) + "-1"
		testenv.Eventually(t, name+" to be eco, with the rated watts of its GPUs", func() bool {
			var twins v1alpha1.NodeTwinList
			w.check(w.kube.Client.List(t.Context(), &twins, client.MatchingFields{v1alpha1.NodeNameField: name}))
			return slices.ContainsFunc(twins.Items, func(twin v1alpha1.NodeTwin) bool {
				return twin.Status.SchedulableClass == v1alpha1.Eco && ptr.Deref(twin.Status.PowerMeasurement, v1alpha1.PowerMeasurement{}).GPUTdpW == 4*watts
			})
		})
	}
	pod := w.pod("train", second)
	pod.Annotations = map[string]string{model.KeyWorkloadClass: "performance"}
	pod.Spec.Containers[0].Resources.Limits = sim.WithGPUs(nil, 4)
	w.deploy(pod, int32(len(rated))+1)
	wanted["pending"] = 1
	w.lands("train", wanted)
}
