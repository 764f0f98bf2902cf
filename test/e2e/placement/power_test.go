package placement_test

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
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
