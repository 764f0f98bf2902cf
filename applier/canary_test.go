package applier_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

var replicas = []string{"a", "b", "c"}

// newCanaryHarness has three replicas of one core each, and the default pace.
func newCanaryHarness(t *testing.T) *harness {
	h := newHarness(t)
	h.config.Applier.Canary = config.Default().Applier.Canary
	for _, name := range replicas {
		h.pod(name, requests(1000, gi), ownedBy("StatefulSet", "web"))
	}
	return h
}

func (h *harness) shrinkReplicas(changes ...func(*model.PodPlan)) (plans []model.PodPlan) {
	for _, name := range replicas {
		plan := h.plan(name, requests(200, gi))
		for _, change := range changes {
			change(&plan)
		}
		plans = append(plans, plan)
	}
	return plans
}

func (h *harness) cpus() (cpus [3]model.Millicores) {
	for i, name := range replicas {
		cpus[i] = h.size(name).Requests.CPU
	}
	return cpus
}

func TestALargeShrinkGoesOneReplicaFirstAndInSteps(t *testing.T) {
	h := newCanaryHarness(t)
	stop := h.start()
	for i, want := range [][3]model.Millicores{{500, 1000, 1000}, {250, 500, 500}, {200, 250, 250}, {200, 200, 200}} {
		h.pass("step"+string(rune('0'+i)), h.shrinkReplicas()...)
		testenv.Eventually(t, "the step", func() bool { return h.cpus() == want })
		// A new leader goes on where the last one was.
		stop()
		stop = h.start()
		h.pass("again"+string(rune('0'+i)), h.shrinkReplicas()...)
		equal(t, "sizes within the soak", h.cpus(), want)
		h.clock.skip(5*time.Minute + time.Second)
	}
	h.awaitAction("a", "resize applied canary")
	h.awaitAction("b", "resize skipped canary")
}

func TestLargeShrinksAreRateLimitedAcrossWorkloads(t *testing.T) {
	h := newHarness(t)
	h.config.Applier.Canary.PerMinute = 1
	for _, name := range replicas {
		h.pod(name, requests(1000, gi))
	}
	h.publish(h.shrinkReplicas()...)
	h.start()
	h.awaitAction("c", "resize skipped rate_limited")
	equal(t, "sizes", h.cpus(), [3]model.Millicores{200, 1000, 1000})
	h.clock.skip(time.Minute)
	h.pass("later", h.shrinkReplicas()...)
	equal(t, "sizes a minute later", h.cpus(), [3]model.Millicores{200, 200, 1000})
}

func TestHarmAfterAStepIsRolledBackAndHeld(t *testing.T) {
	for name, harm := range map[string]func(h *harness){
		"a restart": func(h *harness) { h.report("a", func(s *corev1.PodStatus) { s.ContainerStatuses[0].RestartCount++ }) },
		"lost readiness": func(h *harness) {
			h.report("a", func(s *corev1.PodStatus) {
				s.Conditions[slices.IndexFunc(s.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })].Status = "False"
			})
		},
		"CPU pressure": func(h *harness) {
			h.clock.skip(time.Minute)
			h.publish(h.shrinkReplicas(func(p *model.PodPlan) { p.Containers[0].CPUWait = model.FullCPUWait / 2 })...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newCanaryHarness(t)
			h.publish(h.shrinkReplicas()...)
			h.start()
			h.awaitSize("a", requests(500, gi))
			harm(h)
			h.awaitAction("a", "rollback applied rolled_back")

			h.clock.skip(23 * time.Hour)
			h.pass("later", h.shrinkReplicas()...)
			h.awaitAction("b", "resize skipped rolled_back")
			equal(t, "sizes", h.cpus(), [3]model.Millicores{1000, 1000, 1000})
			testenv.Eventually(t, "an Event", func() bool {
				var events corev1.EventList
				must(t, h.kube.Client.List(t.Context(), &events, client.InNamespace(h.name), client.MatchingFields{"reason": "TareRollbackApplied"}))
				return len(events.Items) == 1 && events.Items[0].InvolvedObject.Name == "a"
			})

			h.clock.skip(2 * time.Hour)
			h.publish(h.shrinkReplicas()...)
			testenv.Eventually(t, "a new try after the hold", func() bool { cpus := h.cpus(); return slices.Contains(cpus[:], 500) })
		})
	}
}

func TestASoakLastsUntilARunHasSeenItsUsage(t *testing.T) {
	h := newCanaryHarness(t)
	h.publish(h.shrinkReplicas()...)
	h.start()
	h.awaitSize("a", requests(500, gi))
	h.clock.skip(6 * time.Minute)
	h.pod("witness", model.Size{})
	h.publishRun(model.Decisions{Through: h.clock.Now().Add(-2 * time.Minute), Pods: append(h.shrinkReplicas(), h.plan("witness", model.Size{}))})
	h.awaitAction("witness", "resize skipped best_effort")
	equal(t, "sizes", h.cpus(), [3]model.Millicores{500, 1000, 1000})
}
