package extender

import (
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestCountsEqualARecountAfterAnyEvents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	x, nodes := newIndex("profile"), []string{"n1", "n2", "n3"}
	pods, held, unitOf, ignoreTerminating := map[string]*corev1.Pod{}, map[string]string{}, map[string]string{}, false
	setPolicy := func() {
		policy := tiers("shop", 1, 1)
		policy.Spec.MatchLabelKeys, policy.Spec.MatchPolicy.IgnoreTerminatingPod = []string{"hash"}, ignoreTerminating
		x.setPolicy(policy)
	}
	setPolicy()
	for _, node := range nodes {
		x.setNode(nodeIn("", node))
	}
	for step := range 5000 {
		name, node := pick("p1", "p2", "p3", "p4", "p5", "p6"), pick(nodes...)
		switch pod := pods[name]; pick("pod", "pod", "pod", "delete", "reserve", "release", "relabel", "policy") {
		case "pod":
			pod = podOn(pick("", node), "shop", name)
			pod.Labels, pod.Status.Phase = map[string]string{"hash": pick("1", "2")}, corev1.PodPhase(pick("Running", "Running", "Failed"))
			if random.IntN(4) == 0 {
				pod.DeletionTimestamp = &metav1.Time{}
			}
			if pods[name] = pod; pod.Spec.NodeName != "" {
				delete(held, name)
			}
			x.setPod(pod)
		case "delete":
			delete(pods, name)
			delete(held, name)
			x.dropPod(podOn("", "shop", name))
		case "reserve":
			if pod == nil {
				continue
			}
			if x.setReservation(pod, reservationV1{Node: node}); pod.Spec.NodeName == "" {
				held[name] = node
			}
		case "release":
			delete(held, name)
			x.dropReservation(podOn("", "shop", name).UID)
		case "relabel":
			unitOf[node] = pick("a", "b", "")
			x.setNode(nodeIn(unitOf[node], node))
		case "policy":
			ignoreTerminating = !ignoreTerminating
			setPolicy()
		}
		// A pod without the key shares its limits with all.
		for _, asking := range []map[string]string{nil, {"hash": "1"}} {
			want := make([]int, 3)
			for name, pod := range pods {
				on := pod.Spec.NodeName + held[name]
				gone := pod.Status.Phase == corev1.PodFailed || ignoreTerminating && pod.DeletionTimestamp != nil
				if on != "" && !gone && (asking == nil || pod.Labels["hash"] == "1") {
					want[slices.Index([]string{"a", "b", ""}, unitOf[on])]++
				}
			}
			if got := x.tracked["shop"][0].occupancy.Around(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: asking}}); !slices.Equal(got, want) {
				t.Fatalf("step %d, around %v: got %v, want %v", step, asking, got, want)
			}
		}
	}
}

func TestHeldRanksFollowLabelsAndGoWithTheirNodes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	x := newIndex("profile")
	for step := range 2000 {
		name, namespace := pick("n1", "n2", "n3"), pick("shop", "bank")
		switch pick("node", "node", "node gone", "pod", "pod gone", "policy") {
		case "node":
			x.setNode(nodeIn(pick("a", "b", "c", ""), name))
		case "node gone":
			x.dropNode(nodeIn("", name))
		case "pod":
			x.setPod(podOn(name, "shop", "web"))
		case "pod gone":
			x.dropPod(podOn("", "shop", "web"))
		case "policy":
			x.setPolicy(tiers(namespace, make([]int32, 1+random.IntN(3))...))
		}
		x.eachPolicy(func(b *trackedPolicy) {
			held := 0
			for name, n := range x.nodes {
				if got, want := b.rank(n), b.Rank(n.labels); got != want {
					t.Fatalf("step %d: %s has rank %d, want %d", step, name, got, want)
				}
				if _, ok := b.ranks[n]; ok {
					held++
				}
			}
			if held != len(b.ranks) {
				t.Fatalf("step %d: %d ranks are held for nodes that are gone", step, len(b.ranks)-held)
			}
		})
	}
}
