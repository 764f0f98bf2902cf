package e2e_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

func (w *world) cordon(node string, cordoned bool) {
	object := &corev1.Node{}
	object.Name = node
	w.must(w.kube.Client.Patch(w.t.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, cordoned))))
}

func (w *world) drain(node string) {
	w.cordon(node, true)
	for _, pod := range w.pods(client.MatchingFields{"spec.nodeName": node}) {
		w.must(w.kube.Client.SubResource("eviction").Create(w.t.Context(), &pod, &policyv1.Eviction{}))
	}
}

// cpuOf counts a workload's pods by their CPU request.
func (w *world) cpuOf(workload string) string {
	count := map[string]int{}
	for _, pod := range w.pods(client.MatchingLabels{sim.WorkloadLabel: workload}) {
		count[pod.Spec.Containers[0].Resources.Requests.Cpu().String()]++
	}
	return fmt.Sprint(count)
}

// applied lists the node of each change of a type that Tare has recorded, oldest first.
func (w *world) applied(action string) string {
	return testenv.Query[string](w.t, w.database,
		`SELECT coalesce(string_agg(node, ' ' ORDER BY id), '') FROM tare.actions WHERE outcome = 'applied' AND action = '`+action+`'`)
}

func TestANightARefillAMorningPeakAndADrainSettle(t *testing.T) {
	const step = 5 * time.Minute
	small := sim.Resources("4", "16Gi")
	w := newWorld(t, sim.Node{Name: "n1", Allocatable: small}, sim.Node{Name: "n2", Allocatable: small}, sim.Node{Name: "n3", Allocatable: small},
		sim.Node{Name: "spare", Allocatable: sim.Resources("12", "32Gi")})
	// The API server's clock is real, so the night is in the future. It begins at the same hour whenever the test runs.
	night := time.Now().UTC().Truncate(24 * time.Hour).Add(25 * time.Hour)
	// A size looks at the present hour and the next five.
	foreseen, morning, noon := night.Add(4*time.Hour), night.Add(9*time.Hour), night.Add(11*time.Hour)
	expect := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Fatalf("%s at %s into the night: %q, want %q", what, w.collected.Sub(night), got, want)
		}
	}
	until := func(end time.Time) {
		for w.collected.Before(end) {
			w.advance(w.collected.Add(step))
		}
	}
	expectSettled := func() {
		t.Helper()
		before := len(w.written())
		until(w.collected.Add(3 * step))
		expect("writes to a settled cluster", fmt.Sprint(w.written()[before:]), "[]")
	}

	expectShrunk := func(what string) {
		t.Helper()
		for _, pod := range w.pods(client.MatchingLabels{sim.WorkloadLabel: "web"}) {
			if cpu := pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue(); cpu < 200 || cpu > 700 {
				t.Fatalf("%s: %s, want from its usage to half of its peak", what, w.cpuOf("web"))
			}
		}
	}

	// Each small node holds two pods of web, which shrink at night.
	w.cordon("spare", true)
	w.deploy(sim.Workload{
		Namespace: "shop", Name: "web", Replicas: 6, Resources: corev1.ResourceRequirements{Requests: sim.Resources("1800m", "256Mi")},
		Usage: func(at time.Time, _ int) (sim.Sample, bool) {
			const day = 24 * time.Hour
			if into := (at.Sub(morning) + 7*day) % day; into > 0 && into <= noon.Sub(morning) {
				return sim.Sample{Cores: 1.4, Bytes: 256 * mib}, true
			}
			return sim.Sample{Cores: 0.2, Bytes: 256 * mib}, true
		},
	})
	w.collect(night.Add(-48*time.Hour), night)
	until(night.Add(time.Hour))
	expectShrunk("web at night")

	// The scheduler fills the room, so that no small node fits both of its web pods at their peak.
	w.deploy(sim.Workload{
		Namespace: "shop", Name: "filler", Replicas: 6, Resources: corev1.ResourceRequirements{Requests: sim.Resources("1250m", "256Mi")},
		Usage: sim.Constant(1.25, 256*mib),
	})
	w.cordon("spare", false)
	w.advance(foreseen.Add(-30 * time.Minute))
	expectSettled()
	expect("evictions at night", w.applied("evict"), "")

	// The peak is foreseen, one eviction is made at each step, and the third node is drained before its turn.
	until(foreseen.Add(step))
	w.drain("n3")
	w.awaitCalm()
	until(foreseen.Add(30 * time.Minute))
	expectSettled()
	expect("evictions", w.applied("evict"), "n1 n2")
	w.advance(morning)
	until(morning.Add(30 * time.Minute))
	expect("web at its peak", w.cpuOf("web"), "map[1400m:6]")
	expect("nodes that don't fit", fmt.Sprint(w.unfit()), "[]")
	for _, pod := range w.pods(client.MatchingFields{"spec.nodeName": "spare"}, client.MatchingLabels{sim.WorkloadLabel: "web"}) {
		expect(pod.Name+" was sized at admission", fmt.Sprint(pod.Annotations[model.KeyAdmittedResources] != ""), "true")
	}

	// The peak leaves the last hour, and the pods shrink again.
	w.advance(noon.Add(time.Hour))
	until(noon.Add(2 * time.Hour))
	expectSettled()
	expectShrunk("web after its peak")
	expect("evictions", w.applied("evict"), "n1 n2")
	expect("taints removed", w.applied("untaint"), w.applied("taint"))
	t.Logf("%d writes in %s", len(w.written()), w.collected.Sub(night))
}

func (w *world) unfit() (nodes []string) {
	decisions, _, err := w.store.Decisions(w.t.Context())
	w.must(err)
	for _, node := range decisions.Nodes {
		if !node.Fits {
			nodes = append(nodes, node.Node)
		}
	}
	return nodes
}
