package applier_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

func newHarnessOnDefaults(t *testing.T) *harness {
	h := newHarness(t)
	h.config.Sizing = config.Default().Sizing
	return h
}

func TestTightenedLimitsComeBackWithoutAPlan(t *testing.T) {
	h := newHarnessOnDefaults(t)
	small := requests(100, 200*mi)
	h.pod("lowered", limited(small, 0, 400*mi), declaring(limited(requests(1000, gi), 0, 8*gi)))
	h.pod("added", limited(small, 0, 400*mi), declaring(requests(1000, gi)))
	h.pod("guaranteed", limited(small, 100, 200*mi), declaring(limited(requests(1500, gi), 1500, gi)))
	h.start()
	h.awaitSize("lowered", limited(small, 0, 8*gi))
	h.awaitSize("added", limited(small, 0, 16*gi))
	h.awaitSize("guaranteed", limited(requests(1500, gi), 1500, gi))
}

func TestAPlanThatTightensOrCountsOnEvictionsIsBounded(t *testing.T) {
	h := newHarnessOnDefaults(t)
	h.pod("web", limited(requests(2000, 8*gi), 0, 12*gi))
	h.start()
	plan := h.plan("web", limited(requests(250, gi), 0, 2*gi))
	plan.Containers[0].Usage = weekOf(1400, 6*gi).Usage
	h.awaitCaughtUp()
	h.publishRun(model.Decisions{Strategy: config.StrategyCalibrated, Evict: true, Pods: []model.PodPlan{plan}})
	h.awaitSize("web", limited(requests(1400, 6*gi), 0, 12*gi))
}

func TestUnderAQuotaARequestRisesBackToTheDeclaredOne(t *testing.T) {
	h := newHarnessOnDefaults(t)
	h.pod("web", requests(104, gi), declaring(requests(1000, gi)))
	quota := &corev1.ResourceQuota{ObjectMeta: h.meta("quota"), Spec: corev1.ResourceQuotaSpec{Hard: kube.Requirements(requests(50_000, 0)).Requests}}
	h.create(quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: kube.Requirements(requests(104, 0)).Requests}
	must(t, h.kube.Client.Status().Update(t.Context(), quota))
	h.start()
	h.publish(h.plan("web", requests(1300, gi)))
	h.awaitSize("web", requests(1000, gi))
}

func TestAResizeByHandStandsForADay(t *testing.T) {
	h := newHarnessOnDefaults(t)
	h.pod("web", requests(500, gi))
	pod := h.get("web")
	raised := pod.DeepCopy()
	kube.SetSize(&raised.Spec.Containers[0], requests(3000, gi))
	must(t, h.kube.Client.SubResource("resize").Patch(t.Context(), raised, client.StrategicMergeFrom(pod), client.FieldOwner("kubectl-patch")))
	h.start()
	h.publish(h.plan("web", requests(200, gi)))
	h.awaitAction("web", "resize skipped resized_by_hand")
	equal(t, "size", h.size("web"), requests(3000, gi))

	h.clock.skip(25 * time.Hour)
	h.publish(h.plan("web", requests(200, gi)))
	h.awaitSize("web", requests(200, gi))
}
