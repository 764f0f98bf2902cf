package applier_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/test/testenv"
)

const runsADay = 48

// cost is what Tare has written.
type cost struct{ Resizes, Annotations, Events, Rows int }

// costOf runs the plans of a day on two replicas that start at the given size.
func costOf(t *testing.T, start model.Millicores, planned func(run int) (model.Millicores, model.Notes)) cost {
	h, pods := newHarness(t), []string{"a", "b"}
	h.config.Applier.Canary, h.config.Applier.MaxPlanAge = config.Default().Applier.Canary, time.Hour
	for _, name := range pods {
		h.pod(name, requests(start, gi), ownedBy("StatefulSet", "web"))
	}
	// Events are sent in order, and so are rows. This pod's come last, and show that the others' have arrived.
	h.pod("last", requests(100, gi))
	h.start()
	for run := range runsADay {
		var plans []model.PodPlan
		for _, name := range pods {
			cpu, notes := planned(run)
			plans = append(plans, h.plan(name, requests(cpu, gi)))
			plans[len(plans)-1].Containers[0].Notes = notes
		}
		h.publish(plans...)
		h.awaitResizer()
		h.clock.skip(24 * time.Hour / runsADay)
	}
	h.publish(h.plan("last", requests(200, gi)))
	h.awaitAction("last", "resize applied ok")
	h.awaitEvent(h.name, "last", "TareResizeApplied")

	c := cost{Events: len(h.written("events")) - 1}
	for _, name := range pods {
		c.Resizes += len(h.written("pods/" + name + "/resize 200"))
		c.Annotations += len(h.written("pods/" + name + " 200"))
		c.Rows += len(h.actions(name))
	}
	return c
}

// awaitResizer waits for a pass over the latest plan and pods that writes nothing.
func (h *harness) awaitResizer() {
	h.t.Helper()
	for writes := -1; writes != len(h.written("pods/")); {
		writes = len(h.written("pods/"))
		h.awaitCaughtUp()
		before := h.reconciled("resize")
		testenv.Eventually(h.t, "two more passes", func() bool {
			h.report("last", func(s *corev1.PodStatus) { s.Message = time.Now().String() })
			return h.reconciled("resize") >= before+2
		})
	}
}

func TestWhatADayOfPlansWrites(t *testing.T) {
	clamp := model.Notes{guard.Clamp(model.CodeBound, "the cpu request is at its set minimum")}
	// by gives each of the sizes an equal part of the day.
	by := func(sizes ...model.Millicores) func(int) (model.Millicores, model.Notes) {
		return func(run int) (model.Millicores, model.Notes) { return sizes[run*len(sizes)/runsADay], nil }
	}
	for name, c := range map[string]struct {
		start   model.Millicores
		planned func(run int) (model.Millicores, model.Notes)
		want    cost
	}{
		"unchanged plans, with noise and a rule that comes and goes": {
			1000,
			func(run int) (model.Millicores, model.Notes) { return 1000 - model.Millicores(run%3), clamp[:run%2] },
			cost{Rows: 2},
		},
		// Each pod records its original once.
		"six raises of each pod": {100, by(150, 230, 350, 530, 800, 1200), cost{Resizes: 12, Annotations: 2, Events: 2, Rows: 12}},
		// A large shrink notes its step, for the rollback.
		"three large shrinks of each, and three raises": {1000, by(500, 1000, 500, 1000, 500, 1000), cost{Resizes: 12, Annotations: 6, Events: 2, Rows: 13}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, costOf(t, c.start, c.planned)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
