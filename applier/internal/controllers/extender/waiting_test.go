package extender

import (
	"testing"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/internal/model"
)

// The scheduler retries a pod as soon as it sees new labels, which may be before the extender does.
func TestARelabelledNodeWakesThePodsThatItMayTake(t *testing.T) {
	for name, c := range map[string]struct {
		unit, profile, key, value string
		wakes                     bool
	}{
		"into a unit":      {"x", "performance", "unit", "a", true},
		"to full power":    {"a", "eco", model.KeyPowerProfile, "performance", true},
		"by another label": {"x", "performance", "zone", "z", false},
	} {
		t.Run(name, func(t *testing.T) {
			e, policy, pod := detached(), tiers("shop", -1), podOn("", "shop", "p")
			policy.Spec.Strategy, pod.Annotations = scheduling.StrategyRequired, map[string]string{model.KeyWorkloadClass: "performance"}
			e.index.setPolicy(policy)
			node := nodeIn(c.unit, "n")
			node.Labels[model.KeyPowerProfile] = c.profile
			e.index.setNode(node)
			if passed, _ := filtered(t, e, pod, "n"); passed != "" {
				t.Fatalf("passed %q under the old labels", passed)
			}

			node = node.DeepCopy()
			node.Labels[c.key] = c.value
			e.index.setNode(node)
			refused := e.waiting.get(pod.UID)
			q := &query{pod: refused.pod}
			e.classify(t.Context(), q)
			if wakes := e.fingerprint(q) != refused.fingerprint; wakes != c.wakes {
				t.Errorf("wakes the pod: %t", wakes)
			}
		})
	}
}
