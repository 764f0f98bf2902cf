package applier_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestEvictionPassesOverProtectedAndRefusedPods(t *testing.T) {
	h := newCrowded(t, "8")
	h.add("karpenter", annotated(model.KeyDoNotDisrupt, "true"))
	h.add("unsafe", annotated(model.KeySafeToEvict, "false"))
	h.add("ranked", annotated(model.KeyEvictionRanking, "no-eviction"))
	h.add("recommended", annotated(model.KeyMode, "recommend"))
	h.add("pinned", func(pod *corev1.Pod) { pod.Spec.NodeSelector[corev1.LabelHostname] = h.name })
	for _, name := range []string{"blocked", "doubled", "rolling-1", "free", "last"} {
		h.add(name)
	}
	unscheduled := h.podSpec("rolling-2", requests(500, gi), ownedBy("ReplicaSet", "rolling"))
	unscheduled.Spec.NodeName = ""
	h.create(unscheduled)
	h.budget("none", 0, "blocked")
	h.budget("first", 1, "doubled", "free")
	h.budget("second", 1, "doubled")
	h.publishRun(h.shortage(1, h.pods...))
	h.start()

	h.awaitEvicted("free")
	for pod, want := range map[string]string{
		"karpenter": "skipped protected", "unsafe": "skipped protected", "ranked": "skipped protected", "recommended": "skipped mode_off",
		"pinned": "skipped nowhere_to_go", "rolling-1": "skipped workload_busy",
		"blocked": "refused disruption_budget", "doubled": "refused disruption_budget", "free": "applied node_full",
	} {
		h.awaitAction(pod, "evict "+want)
		equal(t, "times recorded for "+pod, strings.Count(strings.Join(h.actions(pod), ","), "evict "), 1)
	}
	equal(t, "refusals", len(h.written("blocked/eviction 429"))+len(h.written("doubled/eviction 500")), 2)
	h.awaitEvent(h.name, "free", "TareEvictApplied")
}

func TestNothingIsEvictedUnlessTheNodeThenFits(t *testing.T) {
	h := newCrowded(t, "8")
	h.add("free")
	h.add("blocked")
	budget := h.budget("none", 0, "blocked")
	h.publishRun(h.shortage(2, "free", "blocked"))
	h.start()
	h.awaitAction("", "evict skipped would_not_help")
	h.awaitEvicted("")
	equal(t, "tries in one plan", len(h.written("blocked/eviction")), 1)

	must(t, h.kube.Client.Delete(t.Context(), budget))
	h.publishRun(h.shortage(2, "free", "blocked"))
	h.awaitEvicted("free")
}

func TestAReplacementNeedsRoomAtItsAdmissionSize(t *testing.T) {
	h := newCrowded(t, "900m")
	h.add("web")
	d := h.shortage(1, "web")
	h.publishRun(d)
	h.start()
	h.awaitAction("web", "evict skipped nowhere_to_go")
	h.awaitEvicted("")

	// That an autoscaler may remove the node is no proof that it would add one.
	h.publishRun(d)
	h.awaitEvicted("")
}

func TestAPlanForPodsThatHaveLeftEvictsNoOther(t *testing.T) {
	h := newCrowded(t, "8")
	h.add("web")
	h.add("next")
	d := h.shortage(1, "web", "next")
	d.Pods[0].UID = "an earlier pod of that name"
	h.publishRun(d)
	h.start()
	h.awaitAction("", "evict skipped node_changed")
	h.awaitEvicted("")
}

func TestEvictionsArePacedAcrossPlansAndLeaders(t *testing.T) {
	h := newCrowded(t, "8")
	h.config.Applier.LeaderElect, h.config.Applier.Eviction.Interval = true, 5*time.Minute
	for _, name := range []string{"web-1", "web-2", "db"} {
		h.add(name)
	}
	first := h.shortage(2, "web-1", "web-2", "db")
	h.publishRun(first)
	stop := h.start()
	h.awaitEvicted("web-1")
	stop()

	h.start()
	h.publishRun(first)
	h.awaitEvicted("web-1")
	h.publishRun(h.shortage(1, "db"))
	h.awaitAction("", "evict skipped rate_limited")

	// The workload's next pod waits for the replacement, and the later candidate doesn't go instead.
	h.publishRun(h.shortage(1, "web-2", "db"))
	h.awaitAction("web-2", "evict skipped workload_busy")
	h.clock.skip(5 * time.Minute)
	h.awaitEvicted("web-1")
	h.awaitProbe(true)
	h.add("web-3", h.onSpare)
	h.awaitEvicted("web-1 web-2")
}

func TestASuccessorRecordsOnlyAnEvictionWhoseActionWasLost(t *testing.T) {
	h := newCrowded(t, "8")
	h.add("web")
	h.publishRun(h.shortage(1, "web"))
	lead := func() {
		stop := h.start()
		h.awaitEvicted("web")
		stop()
		equal(t, "times recorded", strings.Count(strings.Join(h.actions("web"), ","), "evict applied node_full"), 1)
	}
	lead()
	lead()
	testenv.Query[string](t, h.database, `DELETE FROM tare_private.actions WHERE (action, outcome) = ('evict', 'applied') RETURNING pod`)
	lead()
}

func TestAReplacementThatComesBackEndsANodesEvictions(t *testing.T) {
	h := newCrowded(t, "8")
	h.add("web-1")
	h.add("db")
	h.publishRun(h.shortage(1, "web-1", "db"))
	h.start()
	h.awaitEvicted("web-1")
	h.awaitProbe(true)
	h.add("web-2")
	for range 2 {
		h.publishRun(h.shortage(1, "web-2", "db"))
		h.awaitAction("", "evict skipped came_back")
		h.awaitEvicted("web-1")
		h.clock.skip(24 * time.Hour)
	}
}

func TestUnsizedReplacementsStopEvictionsUntilAPodIsSized(t *testing.T) {
	h := newCrowded(t, "8")
	h.add("web-1")
	h.add("db")
	h.publishRun(h.shortage(1, "web-1"))
	stop := h.start()
	h.awaitEvicted("web-1")
	stop()
	h.add("web-2", h.onSpare)

	h.publishRun(h.shortage(1, "db"))
	h.start()
	h.awaitAction("", "evict refused unsized_replacement")
	h.awaitEvent("default", h.name, "TareEvictRefused")
	h.awaitEvicted("web-1")

	unsized := h.get("web-2").CreationTimestamp.Time
	testenv.Eventually(t, "a later creation time", func() bool { return time.Since(unsized) >= time.Second })
	h.awaitProbe(true)
	h.add("web-3", h.onSpare)
	h.awaitEvicted("web-1 db")
}

func TestWhatRulesOutEveryEviction(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*crowded, *model.Decisions)
		action string
	}{
		"switched off": {change: func(h *crowded, _ *model.Decisions) { h.config.Sizing.Evict = false }},
		"no webhook":   {func(h *crowded, _ *model.Decisions) { h.config.Applier.Webhook = config.Webhook{} }, "evict refused webhook_off"},
		"a stale plan": {func(_ *crowded, d *model.Decisions) { d.At = time.Now().Add(-time.Hour) }, "evict skipped stale_plan"},
		"a preview":    {func(_ *crowded, d *model.Decisions) { d.Pods[0].Mode = model.ModeRecommend }, "evict skipped would_not_help"},
		"a paused namespace": {func(h *crowded, _ *model.Decisions) {
			must(h.t, h.control(h.name).SetPaused(h.t.Context(), true))
		}, "evict skipped would_not_help"},
		"a paused cluster": {change: func(h *crowded, _ *model.Decisions) { h.pauseCluster() }},
	} {
		t.Run(name, func(t *testing.T) {
			h := newCrowded(t, "8")
			h.add("web")
			d := h.shortage(1, "web")
			c.change(h, &d)
			h.publishRun(d)
			h.start()
			if c.action != "" {
				h.awaitAction("", c.action)
			}
			// This one polls at the same pace, whatever is switched on.
			h.awaitPolls("taint")
			equal(t, "writes", strings.Join(h.written("pods/"), ","), "")
		})
	}
}

func TestNothingIsEvictedWhileTheDatabaseIsDown(t *testing.T) {
	h := newCrowded(t, "8")
	h.add("web")
	resume := h.pauseCluster()
	h.publishRun(h.shortage(1, "web"))
	h.start()
	h.awaitPolls("evict")
	reopen := h.closeDatabase()
	defer reopen()
	h.awaitPolls("evict")
	resume()
	h.awaitEvicted("")

	reopen()
	h.awaitAction("", "evict skipped database_down")
	h.awaitEvicted("web")
}

func TestAPodThatRunsToCompletionIsNotEvicted(t *testing.T) {
	h := newCrowded(t, "8")
	h.add("never", h.withSpec("restartPolicy: Never"))
	h.add("retried", h.withSpec("restartPolicy: OnFailure"))
	h.add("service")
	h.publishRun(h.shortage(1, h.pods...))
	h.start()
	h.awaitEvicted("service")
}
