package e2e_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestRunResizesThePodsThatOptedIn(t *testing.T) {
	kube, prom := testenv.FullCluster(t), testenv.Prometheus(t)
	oversized := corev1.ResourceRequirements{Requests: sim.Resources("1", "1Gi")}
	usage := sim.Constant(0.2, 300*mib)
	simulation, err := sim.Start(t.Context(), kube, prom, sim.Options{History: 26 * time.Hour, Workloads: []sim.Workload{
		{Namespace: "shop", Name: "chosen", Replicas: 2, Resources: oversized, Usage: usage, Annotations: map[string]string{model.KeyMode: "apply"}},
		{Namespace: "shop", Name: "other", Resources: oversized, Usage: usage},
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = simulation.Stop() }()
	pods := func(workload string) []corev1.Pod {
		var list corev1.PodList
		if err := kube.Client.List(t.Context(), &list, client.MatchingLabels{sim.WorkloadLabel: workload}); err != nil {
			t.Fatal(err)
		}
		return list.Items
	}
	chosen, other := pods("chosen"), pods("other")[0]
	postgres, err := testenv.Tool("postgres")
	if err != nil {
		t.Fatal(err)
	}
	args := []string{
		"run", "--prometheus-url", prom.URL, "--kubeconfig", kube.Kubeconfig, "--listen", "127.0.0.1:0", "--poll-interval", "100ms",
		"--canary-soak", "0s", "--canary-step-percent", "100",
		"--postgres-bin", filepath.Dir(postgres), "--data-dir", filepath.Join(t.TempDir(), "data"),
	}
	const connect = `connect="psql '(\S+)'"`

	p := testenv.StartTare(t, args...)
	testenv.Eventually(t, "both pods to run at their usage", func() bool {
		for i, pod := range pods("chosen") {
			running := pod.Status.ContainerStatuses[0].Resources.Requests
			if pod.UID != chosen[i].UID || running.Cpu().MilliValue() != 200 || running.Memory().Value() != 300*mib {
				return false
			}
		}
		return true
	})
	for path, want := range map[string]string{"/healthz": "ok", "/readyz": "ok", "/metrics": `tare_recommender_runs_total{result="succeeded"}`} {
		// A resize can come before the run is counted, and before the applier's last cache is filled.
		testenv.Eventually(t, path+" to say "+want, func() bool {
			status, body := p.Get(t, path)
			return status == http.StatusOK && strings.Contains(body, want)
		})
	}
	if exit := p.Stop(); exit != 0 {
		t.Errorf("exit %d on SIGTERM", exit)
	}
	if pods("other")[0].ResourceVersion != other.ResourceVersion {
		t.Error("a pod in recommend mode was written to")
	}

	p = testenv.StartTare(t, args...)
	p.Logged(t, "published recommendations")
	database := p.Logged(t, connect)
	if n := testenv.Query[int](t, database, `SELECT count(*) FROM tare.actions WHERE outcome = 'applied' AND workload = 'chosen'`); n != 2 {
		t.Errorf("%d resizes are on record after a restart, want 2", n)
	}
	const sizes = `SELECT cpu_declared_millicores || ' ' || cpu_current_millicores FROM tare.workload_recommendations WHERE workload = 'chosen'`
	if got := testenv.Query[string](t, database, sizes); got != "1000 200" {
		t.Errorf("declared and current CPU are %s, want 1000 200", got)
	}
}
