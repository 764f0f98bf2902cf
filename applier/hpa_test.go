package applier_test

import (
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
)

func TestAnHPAThatScalesGetsItsRequestsBackWithoutAPlan(t *testing.T) {
	h := newHarness(t)
	shrunk := annotated(model.KeyOriginalResources, `{"app":{"requests":{"cpu":"1","memory":"1Gi"}}}`)
	h.pod("web", requests(300, 600*mi), ownedBy("StatefulSet", "web"), shrunk)
	h.pod("would-restart", requests(300, 600*mi), ownedBy("StatefulSet", "web"), shrunk, func(pod *corev1.Pod) {
		pod.Spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: corev1.ResourceCPU, RestartPolicy: corev1.RestartContainer}}
	})
	hpa := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: h.meta("h"), Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		MaxReplicas: 3, ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "web"},
	}}
	h.create(hpa)
	stop := h.start()
	// The last run, which this applier has not read, may have found the HPA idle.
	h.awaitCaughtUp()
	equal(t, "writes while it is at its minimum", len(h.written("pods/")), 0)

	hpa.Status.DesiredReplicas = 2
	must(t, h.kube.Client.Status().Update(t.Context(), hpa))
	h.awaitSize("web", requests(1000, 600*mi))
	stop()
	equal(t, "writes to a pod that would restart", len(h.written("pods/would-restart")), 0)
}

func TestAnHPAOnMemoryHoldsTheRequestButNotTheLimit(t *testing.T) {
	h := newHarness(t)
	declared, guaranteed := limited(requests(100, 100*mi), 0, 200*mi), limited(requests(100, 200*mi), 100, 200*mi)
	h.pod("killed", declared, ownedBy("StatefulSet", "web"))
	h.pod("sibling", declared, ownedBy("StatefulSet", "web"))
	h.pod("guaranteed", guaranteed, ownedBy("StatefulSet", "web"))
	h.create(&autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: h.meta("h"), Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		MaxReplicas: 3, ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "web"},
		Metrics: []autoscalingv2.MetricSpec{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
			Name: corev1.ResourceMemory, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(70))},
		}}},
	}})
	h.start()
	h.oomKill("killed")
	h.awaitSize("killed", limited(declared, 0, 400*mi))
	h.comeBack("killed")

	h.oomKill("guaranteed")
	h.awaitAction("guaranteed", "heal skipped hpa")
	equal(t, "the Guaranteed pod", h.size("guaranteed"), guaranteed)

	// The plan may be older than the HPA.
	h.publish(h.plan("sibling", limited(requests(100, 150*mi), 0, 400*mi)))
	h.awaitSize("sibling", limited(declared, 0, 400*mi))
}
