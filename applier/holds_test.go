package applier_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// heldAt gives a pod the record of a rollback to that size.
func heldAt(size model.Size) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		hold := model.RollbackHold{Until: time.Now().Add(time.Hour), Size: size, Reason: "it restarted"}
		podsize.RecordIncidents(pod, map[string]model.Incidents{"app": {RollbackHold: hold}}, time.Now())
	}
}

// The run that ends a soak is the first to show its pressure, and all nodes get it at once.
func TestNoReplicaFollowsACanaryUnderPressure(t *testing.T) {
	h := newCanaryHarness(t)
	h.publish(h.shrinkReplicas()...)
	h.start()
	h.awaitSize("a", requests(500, gi))
	testenv.Eventually(t, "the step to take effect", func() bool {
		return kube.Size(*h.get("a").Status.ContainerStatuses[0].Resources) == requests(500, gi)
	})
	h.clock.skip(6 * time.Minute)
	plans := h.shrinkReplicas()
	plans[0].Containers[0].CPUWait = model.FullCPUWait / 2
	h.pass("witness", plans...)
	h.awaitAction("a", "rollback applied rolled_back")
	h.awaitAction("c", "resize skipped rolled_back")
	equal(t, "resizes of the others", len(h.written("pods/b/resize"))+len(h.written("pods/c/resize")), 0)
}

func TestHoldsAreReadBeforeTheFirstResize(t *testing.T) {
	h := newHarness(t)
	size := requests(1000, gi)
	// The holds are read one pod after another, and the first pod's owner is slow to answer.
	h.create(h.podSpec("a", size, heldAt(size), ownedBy("ControllerRevision", "slow"), func(pod *corev1.Pod) { pod.Spec.NodeName = "" }))
	powered{h}.intercept(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/controllerrevisions/slow") {
			time.Sleep(time.Second)
		}
		return next.RoundTrip(r)
	})
	h.pod("b", size, heldAt(size), ownedBy("StatefulSet", "web"))
	h.pod("c", size, ownedBy("StatefulSet", "web"))
	h.publish(h.plan("c", requests(800, gi)))
	h.start()
	h.awaitAction("c", "resize skipped rolled_back")
	equal(t, "resizes", len(h.written("pods/c/resize")), 0)
}

func TestADeferredRollbackDoesNotHoldUpHealing(t *testing.T) {
	h := newHarness(t)
	good := limited(requests(2000, 100*mi), 0, 200*mi)
	h.pod("neighbour", requests(3000, gi))
	h.pod("web", limited(requests(500, 100*mi), 0, 200*mi), heldAt(good))
	h.start()
	h.publish(h.plan("web", good))
	h.awaitAction("web", "resize skipped deferred")
	h.report("web", func(s *corev1.PodStatus) {
		s.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: "OOMKilled", FinishedAt: metav1.Now()}
	})
	testenv.Eventually(t, "the limit to take effect", func() bool {
		return kube.Size(*h.get("web").Status.ContainerStatuses[0].Resources) == limited(requests(500, 100*mi), 0, 400*mi)
	})
}
