package placement_test

import (
	"crypto/tls"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/tare-k8s/tare/test/testenv"
)

// oneSeat has a unit with room for one pod, and an unlimited one. No scheduler takes the pods, so the test asks in its place.
func oneSeat(t *testing.T) (w *world, seat, spare string, newPod func(name string) *corev1.Pod) {
	w = newWorld(t)
	a, b := w.nodes("a", 1), w.nodes("b", 1)
	w.register(a, b)
	w.units(unit("a", 2, 1), unit("b", 1, unlimited))
	return w, a[0].Name, b[0].Name, func(name string) *corev1.Pod {
		pod := w.pod(name, "nobody")
		w.create(pod)
		return pod
	}
}

func (w *world) passes(address string, pod *corev1.Pod, want string, nodes ...string) {
	w.Helper()
	var got []string
	// A replica that is taking over refuses every node.
	testenv.Eventually(w.T, "a node for "+pod.Name, func() bool { got = w.filter(address, pod, nodes...); return len(got) > 0 })
	if !slices.Equal(got, []string{want}) {
		w.Fatalf("%s got %v, want %s", pod.Name, got, want)
	}
}

func TestAReservationSurvivesAKillAndEndsWhenItShould(t *testing.T) {
	w, seat, spare, newPod := oneSeat(t)
	at, one, two, three := shared.address, newPod("one"), newPod("two"), newPod("three")
	applier := w.lead()
	w.passes(at, one, seat, seat, spare)
	applier.Kill()
	applier = w.lead()
	w.passes(at, two, spare, seat, spare)

	t.Log("refiltering")
	w.passes(at, one, seat, seat, spare)
	w.passes(at, one, spare, spare)
	w.passes(at, two, seat, seat, spare)

	t.Log("deletion")
	w.check(w.kube.Client.Delete(t.Context(), two))
	w.awaitMetric(applier, "reservations 0")
	w.passes(at, one, seat, seat, spare)

	t.Log("the time-out")
	applier.Stop()
	applier = w.lead("--extender-bind-timeout", "1s")
	w.awaitMetric(applier, "reservations 0")
	applier.Stop()
	applier = w.lead()
	w.passes(at, three, seat, seat)

	t.Log("binding")
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: three.Name}, Target: corev1.ObjectReference{Name: seat}}
	w.check(w.kube.Client.SubResource("binding").Create(t.Context(), three, binding))
	w.awaitMetric(applier, "reservations 0")
	w.passes(at, one, spare, seat, spare)
}

func TestAFollowerForwardsAndTakesOver(t *testing.T) {
	w, seat, spare, newPod := oneSeat(t)
	leader := w.start(testenv.FreeAddress(t), "--leader-elect=true")
	w.awaitMetric(leader, "leading 1")
	follower := w.start(shared.address, "--leader-elect=true")
	w.passes(shared.address, newPod("one"), seat, seat, spare)
	w.awaitMetric(leader, "reservations 1")
	w.awaitMetric(follower, "leading 0")

	leader.Stop()
	w.deploy(w.pod("web", second), 3)
	w.lands("web", split{"b": 3})
	w.awaitMetric(follower, "reservations 1")
}

func TestTwoThatBothThinkTheyLeadGrantASeatOnce(t *testing.T) {
	w, seat, spare, newPod := oneSeat(t)
	w.lead()
	other := testenv.FreeAddress(t)
	w.awaitMetric(w.start(other), "leading 1")
	w.passes(other, newPod("one"), seat, seat, spare)
	w.passes(shared.address, newPod("two"), spare, seat, spare)
}

func TestOnlyTheSchedulersCertificateIsAnswered(t *testing.T) {
	w, _, _, _ := oneSeat(t)
	w.lead()
	certificate, key, err := certutil.GenerateSelfSignedCertKey("tare-extender", nil, nil)
	w.check(err)
	foreign, err := tls.X509KeyPair(certificate, key)
	w.check(err)
	for who, certificates := range map[string][]tls.Certificate{"scheduler": nil, "none": {}, "foreign": {foreign}} {
		reply, err := w.caller(certificates).Post("https://"+shared.address+"/filter", "application/json", strings.NewReader("{}"))
		if err == nil {
			w.check(reply.Body.Close())
		}
		if (err == nil) != (who == "scheduler") {
			t.Errorf("certificate %s: error %v", who, err)
		}
	}
}

func TestLoopbackIsServedWithoutTLS(t *testing.T) {
	w := newWorld(t)
	address := testenv.FreeAddress(t)
	w.start(address, "--extender-auth", "auto")
	if status, _ := testenv.Get(t, "http://"+address+"/filter"); status != http.StatusMethodNotAllowed {
		t.Errorf("got %d", status)
	}
}
