package applier_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// watchWaits returns what reads the alert's metric from the next applier.
func (h *harness) watchWaits() (longest func() time.Duration) {
	registry := prometheus.NewRegistry()
	h.metrics = registry
	return func() time.Duration {
		families, err := registry.Gather()
		must(h.t, err)
		for _, family := range families {
			if family.GetName() == "tare_applier_longest_deferral_seconds" {
				return time.Duration(family.GetMetric()[0].GetGauge().GetValue() * float64(time.Second))
			}
		}
		h.t.Fatal("the metric is not served")
		return 0
	}
}

// quota sets what the quota's controller would.
func (h *harness) quota(resource corev1.ResourceName, hard, used string) {
	h.t.Helper()
	limits := corev1.ResourceList{resource: *resourceOf(hard)}
	quota := &corev1.ResourceQuota{ObjectMeta: h.meta("q"), Spec: corev1.ResourceQuotaSpec{Hard: limits}}
	must(h.t, client.IgnoreAlreadyExists(h.kube.Client.Create(h.t.Context(), quota)))
	must(h.t, h.kube.Client.Get(h.t.Context(), client.ObjectKeyFromObject(quota), quota))
	quota.Status = corev1.ResourceQuotaStatus{Hard: limits, Used: corev1.ResourceList{resource: *resourceOf(used)}}
	must(h.t, h.kube.Client.Status().Update(h.t.Context(), quota))
}

// awaitFullQuota waits until the API server itself has seen that the quota is full.
func (h *harness) awaitFullQuota(size model.Size) {
	h.t.Helper()
	testenv.Eventually(h.t, "the quota to refuse a pod", func() bool {
		return h.kube.Client.Create(h.t.Context(), h.podSpec("probe", size), client.DryRunAll) != nil
	})
}

func (h *harness) count(pod, action string) int {
	return len(slices.DeleteFunc(h.actions(pod), func(a string) bool { return a != action }))
}

func TestARaiseWithoutRoomIsReportedOnceAndFeedsTheAlert(t *testing.T) {
	before, needed := requests(500, gi), requests(2000, gi)
	for code, prepare := range map[model.Code]func(*harness) model.PodPlan{
		model.CodeNodeFull: func(h *harness) model.PodPlan {
			plan := h.plan("web", before)
			plan.Containers[0].Unmet.CPU = 1500
			return plan
		},
		model.CodeDeferred: func(h *harness) model.PodPlan {
			h.pod("neighbour", requests(3000, gi))
			return h.plan("web", needed)
		},
		model.CodeInfeasible: func(h *harness) model.PodPlan {
			h.strictKubelet(staticCPUs)
			return h.plan("web", needed)
		},
		model.CodeQuota: func(h *harness) model.PodPlan {
			h.quota("requests.cpu", "1", "1")
			h.awaitFullQuota(before)
			return h.plan("web", needed)
		},
	} {
		t.Run(string(code), func(t *testing.T) {
			h := newHarness(t)
			h.pod("web", before, annotated(model.KeyRaiseUnderQuota, "true"))
			plan, longest, refused := prepare(h), h.watchWaits(), "resize refused "+string(code)
			h.start()
			h.publish(plan)
			h.awaitAction("web", refused)
			h.awaitEvent(h.name, "web", "TareResizeRefused")
			for run := range 8 {
				h.clock.skip(5 * time.Minute)
				// A skip for a new reason shows that the pass is over.
				plan.Containers[0].Notes = model.Notes{{Code: model.Code(fmt.Sprint("run", run)), Skip: true}}
				h.publish(plan)
				h.awaitAction("web", fmt.Sprint("resize skipped run", run))
			}
			equal(t, "records", h.count("web", refused), 1)
			if waited := longest(); waited < 40*time.Minute {
				t.Errorf("the raise has waited 40 minutes, and the metric shows %s", waited)
			}

			h.publish(h.plan("web", before))
			testenv.Eventually(t, "the wait to end", func() bool { return longest() == 0 })
		})
	}
}

func TestAFullQuotaHoldsUpOnlyItsRaiseAndOnlyWhileItIsFull(t *testing.T) {
	h := newHarness(t)
	h.pod("web", limited(requests(200, gi), 0, 2*gi), annotated(model.KeyRaiseUnderQuota, "true"))
	h.quota("requests.cpu", "2", "2")
	h.awaitFullQuota(requests(100, gi))
	plan := h.plan("web", limited(requests(1000, 800*mi), 0, 3*gi))
	h.start()
	h.publish(plan)
	h.awaitAction("web", "resize refused quota")
	h.awaitRunning("web", limited(requests(200, 800*mi), 0, 3*gi))

	// The clock stands still, so no number of passes may ask again.
	began, asked, passes := time.Now(), len(h.written("/resize 403")), h.reconciled("resize")
	testenv.Eventually(t, "twenty more passes", func() bool {
		h.clock.skip(-time.Since(began))
		began = time.Now()
		h.report("web", func(s *corev1.PodStatus) { s.Message = time.Now().String() })
		return h.reconciled("resize") > passes+20
	})
	if again := len(h.written("/resize 403")) - asked; again > 1 {
		t.Errorf("the API server was asked %d more times", again)
	}

	h.quota("requests.cpu", "2", "200m")
	h.clock.skip(5 * time.Minute)
	h.publish(plan)
	h.awaitRunning("web", plan.Containers[0].Target)
}

func TestARevertUnderAFullQuotaPutsBackTheRest(t *testing.T) {
	h := newHarness(t)
	h.pod("web", requests(200, 300*mi), declaring(requests(1000, gi)))
	h.quota("requests.cpu", "2", "2")
	h.awaitFullQuota(requests(100, gi))
	h.revert(false)
	equal(t, "size", h.size("web"), requests(200, gi))
	equal(t, "the record", h.hasRecord("web"), true)
}

func TestNothingHoldsUpAHigherLimit(t *testing.T) {
	h := newHarness(t)
	h.config.Applier.Canary.Soak = time.Hour
	lowered, declared := limited(requests(500, gi), 0, 2000*mi), limited(requests(500, gi), 0, 2*gi)
	state := func(s podsize.State) func(*corev1.Pod) { return s.Save }
	h.pod("noise", lowered, declaring(declared))
	h.pod("backing-off", lowered, declaring(declared), state(podsize.State{Refusal: podsize.Refusal{Count: 9, Until: time.Now().Add(time.Hour)}}))
	h.pod("soaking", lowered, declaring(declared), state(podsize.State{Step: podsize.Step{At: time.Now()}}))
	h.pod("deferred", lowered, declaring(declared))
	h.pod("growing", lowered, declaring(declared))
	h.pod("guaranteed", limited(requests(500, 2000*mi), 500, 2000*mi), declaring(limited(requests(3000, 2*gi), 3000, 2*gi)))
	h.start()
	h.publish(h.plan("deferred", limited(requests(3000, gi), 0, 2000*mi)))
	h.awaitAction("deferred", "resize refused deferred")

	smaller, larger := limited(requests(100, gi), 0, 2*gi), limited(requests(3000, gi), 0, 2*gi)
	deferred := h.plan("deferred", larger)
	deferred.Containers[0].Current = lowered
	h.publish(h.plan("noise", declared), h.plan("backing-off", smaller), h.plan("soaking", smaller), deferred, h.plan("growing", larger),
		h.plan("guaranteed", limited(requests(3000, 2*gi), 3000, 2*gi)))
	for _, name := range []string{"noise", "backing-off", "soaking", "deferred", "growing"} {
		h.awaitRunning(name, declared)
	}
	h.awaitRunning("guaranteed", limited(requests(500, 2*gi), 500, 2*gi))
	// The requests that gave way are asked for again.
	h.awaitSize("deferred", larger)
	h.awaitSize("growing", larger)
	h.awaitSize("guaranteed", limited(requests(3000, 2*gi), 3000, 2*gi))
}

func TestHealingThatAFullQuotaRefusesIsTriedAgain(t *testing.T) {
	h := newHarness(t)
	size := limited(requests(100, 100*mi), 0, 200*mi)
	h.pod("web", size)
	h.quota("limits.memory", "1Gi", "1Gi")
	h.awaitFullQuota(size)
	h.start()
	h.oomKill("web")
	h.awaitAction("web", "heal refused quota")
	h.awaitEvent(h.name, "web", "TareHealRefused")

	h.quota("limits.memory", "1Gi", "200Mi")
	h.clock.skip(time.Minute)
	h.awaitIdle("web")
	h.awaitRunning("web", limited(size, 0, 400*mi))
}
