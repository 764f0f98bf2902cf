package applier_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// report changes a pod's status, as its kubelet would.
func (h *harness) report(name string, change func(*corev1.PodStatus)) {
	h.t.Helper()
	testenv.Eventually(h.t, "a turn to write the status of "+name, func() bool {
		pod := h.get(name)
		change(&pod.Status)
		err := h.kube.Client.Status().Update(h.t.Context(), pod)
		if !apierrors.IsConflict(err) {
			must(h.t, err)
		}
		return err == nil
	})
}

// pass publishes plans, and waits until the resizer has been through them. It adds a
// pod that is skipped for a new reason each time, which is recorded when the pass ends.
func (h *harness) pass(name string, plans ...model.PodPlan) {
	h.t.Helper()
	h.pod(name, model.Size{})
	h.publish(append(plans, h.plan(name, model.Size{}))...)
	h.awaitAction(name, "resize skipped best_effort")
}

func TestDecreasesComeBeforeIncreases(t *testing.T) {
	h := newHarness(t)
	h.pod("a-grows", requests(1000, gi))
	h.pod("b-wants-cpu", requests(500, 7*gi))
	h.pod("c-wants-memory", requests(1500, 7*gi))
	h.pod("d-shrinks", requests(1000, gi))
	targets := map[string]model.Size{
		"a-grows": requests(1200, gi), "b-wants-cpu": requests(1500, 4*gi), "c-wants-memory": requests(500, 10*gi), "d-shrinks": requests(800, gi),
	}
	var plans []model.PodPlan
	for name, target := range targets {
		plans = append(plans, h.plan(name, target))
	}
	h.publish(plans...)
	h.start()
	for name, target := range targets {
		testenv.Eventually(t, name+" to run at its target", func() bool {
			running := h.get(name).Status.ContainerStatuses[0].Resources.Requests
			return running.Cpu().MilliValue() == int64(target.Requests.CPU) && running.Memory().Value() == int64(target.Requests.Memory)
		})
	}
	equal(t, "the first resize", h.written("/resize 200")[0], "pods/d-shrinks/resize 200")
}

// The plan fits, so no eviction will ever make the room.
func TestShrinksWithinTheDeadBandMakeRoomForADeferredRaise(t *testing.T) {
	h := newHarness(t)
	h.pod("grows", requests(1000, gi))
	h.pod("shrinks", requests(3000, 4*gi))
	h.publish(h.plan("grows", requests(1200, gi)), h.plan("shrinks", requests(2800, 4*gi-100*mi)))
	h.start()
	h.awaitRunning("grows", requests(1200, gi))
	equal(t, "the neighbour, whose memory is in nobody's way", h.size("shrinks"), requests(2800, 4*gi))
}

func TestASettledClusterIsNotWrittenTo(t *testing.T) {
	h := newHarness(t)
	h.create(&corev1.LimitRange{ObjectMeta: h.meta("pod"), Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
		Type: corev1.LimitTypePod, Min: corev1.ResourceList{"cpu": *resourceOf("500m")},
	}}}})
	h.pod("web", requests(1000, gi))
	h.pod("pair", requests(600, gi), func(pod *corev1.Pod) {
		second := pod.Spec.Containers[0]
		second.Name = "second"
		pod.Spec.Containers = append(pod.Spec.Containers, second)
	})
	h.pod("witness", requests(500, gi))
	plans := func(cpu model.Millicores) []model.PodPlan {
		return []model.PodPlan{h.plan("web", requests(cpu, gi)), h.plan("pair", requests(100, gi), requests(100, gi))}
	}
	stop := h.start()
	h.publish(plans(700)...)
	h.awaitSize("web", requests(700, gi))
	h.awaitAction("pair", "resize clamped limit_range")
	h.awaitSize("pair", requests(400, gi))
	stop()

	settled := len(h.written("pods/"))
	h.start()
	// Two containers under a Pod LimitRange must not be acted on in every run, nor noise at all.
	for i, cpu := range []model.Millicores{700, 690, 660} {
		witness := h.plan("witness", requests(500, gi))
		witness.Containers[0].Notes = model.Notes{{Code: model.Code("run" + string(rune('0'+i))), Skip: true}}
		h.publish(append(plans(cpu), witness)...)
		h.awaitAction("witness", "resize skipped "+string(witness.Containers[0].Notes[0].Code))
	}
	equal(t, "writes", len(h.written("pods/")), settled)
}

func TestAnInfeasibleSizeIsTakenBackAndNeverRepeated(t *testing.T) {
	h := newHarness(t)
	h.pod("web", requests(1000, gi))
	h.stopKubelets()
	h.start()
	h.publish(h.plan("web", requests(3000, gi)))
	h.awaitSize("web", requests(3000, gi))
	h.report("web", func(s *corev1.PodStatus) {
		s.Conditions = append(s.Conditions, corev1.PodCondition{Type: corev1.PodResizePending, Status: "True", Reason: corev1.PodReasonInfeasible, Message: "no"})
	})
	h.awaitSize("web", requests(1000, gi))
	h.awaitAction("web", "resize refused infeasible")
	h.awaitAction("web", "resize skipped back_off")

	h.report("web", func(s *corev1.PodStatus) { s.Conditions = s.Conditions[:len(s.Conditions)-1] })
	h.clock.skip(6 * time.Minute)
	h.publish(h.plan("web", requests(3500, 700*mi)))
	h.awaitSize("web", requests(1000, 700*mi))
	h.awaitAction("web", "resize skipped infeasible")
	h.publish(h.plan("web", requests(2000, 700*mi)))
	h.awaitSize("web", requests(2000, 700*mi))
}

func TestEightCoresAreNotAskedOfAFourCoreNode(t *testing.T) {
	h := newHarness(t)
	h.pod("neighbour", requests(1000, gi))
	h.pod("web", requests(1000, gi))
	h.start()
	h.publish(h.plan("web", requests(8000, gi)))
	h.awaitSize("web", requests(4000, gi))
	h.awaitAction("web", "resize clamped node_size")
	h.awaitAction("web", "resize skipped deferred")
	must(t, h.kube.Client.Delete(t.Context(), h.get("neighbour")))
	testenv.Eventually(t, "the deferred size to be applied", func() bool {
		return h.get("web").Status.ContainerStatuses[0].Resources.Requests.Cpu().Value() == 4
	})
	equal(t, "resizes", len(h.written("pods/web/resize 200")), 1)
}

func TestALimitThatTheKubeletCannotLowerIsPutBack(t *testing.T) {
	h := newHarness(t)
	h.pod("web", limited(requests(1000, gi), 0, 4*gi))
	h.stopKubelets()
	h.start()
	h.publish(h.plan("web", limited(requests(800, gi), 0, 2*gi)))
	h.awaitSize("web", limited(requests(800, gi), 0, 2*gi))
	h.report("web", func(s *corev1.PodStatus) {
		s.Conditions = append(s.Conditions, corev1.PodCondition{Type: corev1.PodResizeInProgress, Status: "True", Reason: corev1.PodReasonError})
	})
	h.awaitSize("web", limited(requests(800, gi), 0, 4*gi))
	h.awaitAction("web", "resize refused resize_error")
	h.awaitAction("web", "resize skipped back_off")
}

func TestWhatIsNotDoneInPlaceHasItsReason(t *testing.T) {
	h := newHarness(t)
	before, after := limited(requests(200, gi), 0, 2*gi), limited(requests(100, 512*mi), 0, gi)
	restarting := func(pod *corev1.Pod) {
		pod.Spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: "memory", RestartPolicy: corev1.RestartContainer}}
	}
	h.pod("restarting", before, restarting)
	h.pod("consenting", before, restarting, annotated(model.KeyAllowRestart, "true"))
	h.pod("busy", before)
	h.pod("reaching", limited(requests(200, gi), 400, gi))
	h.pod("fresh", before)
	h.report("fresh", func(s *corev1.PodStatus) {
		for i := range s.Conditions {
			s.Conditions[i].LastTransitionTime = metav1.Now()
		}
	})
	busy := h.plan("busy", after)
	busy.Containers[0].Usage[model.Memory].LastHour = (900 * mi).Amount()
	h.publish(h.plan("restarting", after), h.plan("consenting", after), busy, h.plan("fresh", after), h.plan("reaching", limited(requests(400, gi), 400, gi)))
	h.start()
	for name, c := range map[string]struct {
		want   model.Size
		action string
	}{
		"restarting": {limited(requests(100, gi), 0, 2*gi), "resize skipped would_restart"},
		"consenting": {after, "resize applied ok"},
		"busy":       {limited(requests(100, 512*mi), 0, 2*gi), "resize clamped limit_in_use"},
		"reaching":   {limited(requests(399, gi), 400, gi), "resize clamped qos_class"},
		"fresh":      {before, "resize skipped warming_up"},
	} {
		h.awaitAction(name, c.action)
		h.awaitSize(name, c.want)
	}
	equal(t, "refusals", len(h.written(" 422")), 0)
}

func TestOlderClusters(t *testing.T) {
	before, after := limited(requests(200, gi), 0, 2*gi), limited(requests(100, 512*mi), 0, gi)
	for name, c := range map[string]struct {
		path, from, to string
		want           model.Size
		action         string
	}{
		"1.33":           {"/version", `"v1.34`, `"v1.33`, limited(after, 0, 2*gi), "resize clamped limit_in_use"},
		"without resize": {"/api/v1", "pods/resize", "pods/absent", before, "resize skipped no_resize"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.kube = rewritten(h.kube, func(r *http.Request, body string) string {
				if r.URL.Path != c.path {
					return body
				}
				return strings.ReplaceAll(body, c.from, c.to)
			})
			h.pod("web", before)
			h.publish(h.plan("web", after))
			h.start()
			h.awaitAction("web", c.action)
			h.awaitSize("web", c.want)
		})
	}
}
