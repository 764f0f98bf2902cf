package applier_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// timed is a harness with time-based QoS on, a clock that starts at 23:00 UTC, and the pods "own" at level HLS and "bare".
type timed struct{ *harness }

const (
	night = `{name: night, startTime: "22:00", endTime: "02:00", selector: {matchLabels: {qos: timed}}, targetQoSLevel: -1}`
	dawn  = `{name: dawn, startTime: "22:00", endTime: "06:00", selector: {matchLabels: {qos: timed}}, targetQoSLevel: 1}`

	lowered, restored = "BE/HLS BE/", "HLS none"
)

func newTimed(t *testing.T, policies ...string) timed {
	h := timed{newHarness(t)}
	h.config.QoS.Enabled, h.config.QoS.ConfigMap = true, types.NamespacedName{Namespace: h.name, Name: "qos"}
	h.clock.skip(time.Until(time.Now().Truncate(24 * time.Hour).Add(47 * time.Hour)))
	h.create(h.policyMap(policies...))
	selected := func(pod *corev1.Pod) { pod.Labels = map[string]string{"qos": "timed"} }
	h.create(h.podSpec("own", model.Size{}, selected, annotated(model.KeyQoSLevel, "HLS")))
	h.create(h.podSpec("bare", model.Size{}, selected))
	return h
}

func (h timed) policyMap(policies ...string) *corev1.ConfigMap {
	text := fmt.Sprintf("globalConfig: {timeBasedQoSPolicies: [%s]}", strings.Join(policies, ","))
	return &corev1.ConfigMap{ObjectMeta: h.meta("qos"), Data: map[string]string{"config.yaml": text}}
}

func (h timed) setPolicies(policies ...string) {
	must(h.t, h.kube.Client.Update(h.t.Context(), h.policyMap(policies...)))
}

func (h timed) editOwn(metadata string) {
	must(h.t, h.kube.Client.Patch(h.t.Context(), h.get("own"), client.RawPatch(types.MergePatchType, []byte(`{"metadata":`+metadata+`}`))))
}

// awaitLevels waits for each pod's level, with "/original" where that annotation exists.
func (h timed) awaitLevels(want string) {
	h.t.Helper()
	level := func(pod string) string {
		annotations := h.get(pod).Annotations
		if original, ok := annotations[model.KeyOriginalQoSLevel]; ok || annotations[model.KeyQoSPolicy] != "" {
			return annotations[model.KeyQoSLevel] + "/" + original
		}
		return cmp.Or(annotations[model.KeyQoSLevel], "none")
	}
	testenv.Eventually(h.t, "the levels "+want, func() bool { return level("own")+" "+level("bare") == want })
}

func TestQoSFollowsWindowsThroughAHandOverAndDowntime(t *testing.T) {
	h := newTimed(t, night, dawn)
	stop := h.start()
	h.awaitLevels(lowered)
	h.awaitAction("own", "qos applied qos_active")
	h.awaitEvent(h.name, "qos", "TareWindowApplied")
	h.clock.skip(4 * time.Hour)
	h.awaitLevels("LS/HLS LS/")
	h.awaitAction("", "window applied qos_expired")
	h.clock.skip(4 * time.Hour)
	h.awaitLevels(restored)
	h.clock.skip(16 * time.Hour)
	h.awaitLevels(lowered)
	stop()
	h.clock.skip(8 * time.Hour)
	h.start()
	h.awaitLevels(restored)
}

func TestQoSRestoresAfterEachEdit(t *testing.T) {
	h := newTimed(t, night)
	h.start()
	for _, edited := range []string{strings.Replace(night, "22:00", "01:00", 1), strings.Replace(night, "{", "{enable: false, ", 1), ""} {
		h.awaitLevels(lowered)
		h.setPolicies(edited)
		h.awaitLevels(restored)
		h.setPolicies(night)
	}
	h.awaitLevels(lowered)
	h.editOwn(`{"labels":{"qos":"no"}}`)
	h.awaitLevels("HLS BE/")
	h.editOwn(`{"labels":{"qos":"timed"}}`)
	h.awaitLevels(lowered)
	h.editOwn(`{"annotations":{"volcano.sh/qos-level":"LS"}}`)
	h.awaitLevels("BE/LS BE/")
	must(t, h.kube.Client.Delete(t.Context(), h.policyMap()))
	h.awaitLevels("LS none")
}

func TestQoSKeepsTheLastValidPoliciesOverARestartAndRestoresWhenOff(t *testing.T) {
	h := newTimed(t, night)
	stop := h.start()
	h.awaitLevels(lowered)
	h.setPolicies("{name: broken}")
	h.awaitEvent(h.name, "qos", "TareQosRefused")
	stop()
	h.config.QoS.Numbers = true
	stop = h.start()
	h.awaitLevels("-1/HLS -1/")
	stop()
	h.config.QoS.Enabled = false
	h.start()
	h.awaitLevels(restored)
	h.awaitAction("own", "qos applied qos_off")
}

func TestQoSIsRevertedAndStaysSoUntilResumed(t *testing.T) {
	h := newTimed(t, night)
	h.start()
	h.awaitLevels(lowered)
	control := h.control(h.name)
	actions, err := control.Revert(t.Context(), &h.config, true)
	if must(t, err); len(actions) != 2 {
		t.Fatalf("a dry run lists %+v", actions)
	}
	equal(t, "the last line", actions[1].Describe(), `QoS level BE → HLS; policy "night" is lifted`)
	equal(t, "the level after a dry run", h.get("own").Annotations[model.KeyQoSLevel], "BE")
	_, err = control.Revert(t.Context(), &h.config, false)
	must(t, err)
	passes := h.reconciled("qos")
	testenv.Eventually(t, "ten more passes", func() bool {
		h.editOwn(fmt.Sprintf(`{"annotations":{"touched":"%s"}}`, time.Now()))
		return h.reconciled("qos") > passes+10
	})
	h.awaitLevels(restored)
	must(t, control.SetPaused(t.Context(), false))
	h.awaitLevels(lowered)
}

func TestQoSMetricsFollowTheWindowsAndTheConfigMap(t *testing.T) {
	h, registry := newTimed(t, night, dawn), prometheus.NewRegistry()
	h.metrics = registry
	h.start()
	await := func(want string) {
		t.Helper()
		testenv.Eventually(t, "the metrics "+want, func() bool {
			// Pods are counted at each check.
			h.clock.skip(time.Second)
			families, err := registry.Gather()
			must(t, err)
			var got []string
			for _, family := range families {
				if name, ours := strings.CutPrefix(family.GetName(), "tare_applier_qos_"); ours {
					for _, m := range family.GetMetric() {
						series := name
						if labels := m.GetLabel(); len(labels) > 0 {
							series += ":" + labels[0].GetValue()
						}
						got = append(got, fmt.Sprint(series, "=", m.GetGauge().GetValue()))
					}
				}
			}
			return strings.Join(got, " ") == want
		})
	}
	await("config_valid=1 pods:dawn=0 pods:night=2 policy_active:dawn=1 policy_active:night=1")
	h.clock.skip(4 * time.Hour)
	await("config_valid=1 pods:dawn=2 pods:night=0 policy_active:dawn=1 policy_active:night=0")
	h.setPolicies("{name: broken}")
	await("config_valid=0 pods:dawn=2 pods:night=0 policy_active:dawn=1 policy_active:night=0")
	h.setPolicies(night)
	await("config_valid=1 pods:night=0 policy_active:night=0")
}
