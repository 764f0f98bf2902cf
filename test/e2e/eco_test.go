package e2e_test

import (
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// Of three nodes, node-a stays at full power, node-b takes its cap, and node-c has nothing to cap with.
// The scheduler has room for one replica on each.
func TestIdleReplicasShrinkOnEcoNodesAndABlockedNodeServesPerformancePods(t *testing.T) {
	kube, prom := testenv.FullCluster(t), testenv.Prometheus(t)
	var nodes []sim.Node
	for _, name := range []string{"node-a", "node-b", "node-c"} {
		nodes = append(nodes, sim.Node{Name: name, Allocatable: sim.Resources("12", "16Gi"), Labels: map[string]string{
			"node-role.kubernetes.io/worker": "", "joulie.io/hw.cpu-model": "INTEL_XEON_GOLD_6530", "name": name,
		}})
	}
	simulation, err := sim.Start(t.Context(), kube, prom, sim.Options{History: 26 * time.Hour, Nodes: nodes, Workloads: []sim.Workload{{
		Namespace: "shop", Name: "web", Replicas: 3, Usage: sim.Constant(0.1, 300*mib),
		Resources: corev1.ResourceRequirements{Requests: sim.Resources("8", "1Gi")},
	}}})
	noError(t, err)
	defer func() { _ = simulation.Stop() }()
	testenv.InstallCRDs(t, kube)

	capped, blocked := newRAPLHost(t), newRAPLHost(t)
	noError(t, os.RemoveAll(string(blocked)+"/"+raplZone))
	for node, host := range map[string]raplHost{"node-b": capped, "node-c": blocked} {
		testenv.StartTare(t, append([]string{"agent", "--node", node, "--kubeconfig", kube.Kubeconfig, "--listen", "127.0.0.1:0", "--agent-interval", "500ms"}, host.flags()...)...)
	}
	plan := func() (database string) {
		database = testenv.Database(t)
		testenv.Tare(t, "collect", "--once", "--backfill", "26h", "--database-url", database, "--prometheus-url", prom.URL, "--kubeconfig", kube.Kubeconfig)
		testenv.Tare(t, "recommend", "--once", "--database-url", database, "--power", "--power-static-fraction", "0.3")
		return database
	}
	doctorSays := func(words string) {
		t.Helper()
		testenv.Eventually(t, "doctor to say "+words, func() bool {
			doctor := testenv.StartTare(t, "doctor", "--kubeconfig", kube.Kubeconfig)
			doctor.Wait()
			return strings.Contains(doctor.Stdout(), words)
		})
	}
	// performancePod is as the webhook leaves one.
	performancePod := func(node string) *corev1.Pod {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "for-" + node}, Spec: corev1.PodSpec{
			NodeSelector: map[string]string{"name": node, model.KeyPowerProfile: "performance"}, Containers: []corev1.Container{{Name: "app", Image: sim.Image}},
		}}
		noError(t, kube.Client.Create(t.Context(), pod))
		return pod
	}

	testenv.StartTare(t, "apply", "--database-url", plan(), "--kubeconfig", kube.Kubeconfig, "--own-namespace", "default", "--listen", "127.0.0.1:0",
		"--leader-elect=false", "--power", "--power-guard", "1s", "--poll-interval", "100ms")
	testenv.Eventually(t, "node-b to be capped", func() bool { return capped.limit(t) == ecoLimit })
	doctorSays("blocked on 1 node: node-c")

	served, waiting := performancePod("node-c"), performancePod("node-b")
	testenv.Eventually(t, "the node that can't be capped to get its pod", func() bool {
		noError(t, kube.Client.Get(t.Context(), client.ObjectKeyFromObject(served), served))
		return served.Spec.NodeName == "node-c"
	})
	doctorSays("1 pod Pending without a node: default/" + waiting.Name)

	// A new database has the last hour read under the cap.
	const highest = `SELECT greatest(max(w.cpu_request_millicores), max(p.cpu_request_millicores))
		FROM tare.workload_recommendations w JOIN tare.pod_recommendations p USING (namespace, workload) WHERE workload = 'web' AND p.node = 'node-b'`
	if got := testenv.Query[int](t, plan(), highest); got > 110 {
		t.Errorf("a request of %dm for replicas that use 100m", got)
	}
	if got := capped.limit(t); got != ecoLimit {
		t.Errorf("the limit is %s, so the replica wasn't sized under a cap", got)
	}
}
