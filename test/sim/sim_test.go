package sim

import (
	"math"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSimulationReachesPrometheus(t *testing.T) {
	kube, prom := testenv.FullCluster(t), testenv.Prometheus(t)
	workloads := append(Generate(1), Workload{
		Namespace: "test", Name: "steady", Kind: DaemonSet, Usage: starved(Constant(0.5, 3*mebibyte)),
		Resources: corev1.ResourceRequirements{Requests: Resources("100m", "1Mi"), Limits: Resources("", "2Mi")},
	})
	s, err := Start(t.Context(), kube, prom, Options{Workloads: workloads, History: 10 * time.Hour})
	must(t, err)
	defer func() { must(t, s.Stop()) }()
	nodes := float64(len(NodesFor(workloads)))

	promClient, err := api.NewClient(api.Config{Address: prom.URL})
	must(t, err)
	// Windows end early enough to hold only history, and span the seams between batches.
	at := time.Now().Add(-10 * time.Minute)
	const steady = `{namespace="test",container="app"}`
	for expr, want := range map[string]float64{
		`min(min_over_time(rate(` + cpuMetric + steady + `[5m])[9h:1m]))`:                  0.5,
		`max(max_over_time(rate(` + cpuMetric + steady + `[5m])[9h:1m]))`:                  0.5,
		`max(` + memoryMetric + steady + `)`:                                               2 * mebibyte,
		`count(` + memoryMetric + `{namespace="test"})`:                                    3 * nodes,
		`max(rate(` + pressureMetric + steady + `[5m]))`:                                   0.2,
		`count(` + pressureMetric + steady + `)`:                                           nodes - math.Floor(nodes/3),
		`min_over_time(count(kube_pod_owner{owner_name="orders-db"})[9h:1m])`:              3,
		`count(kube_replicaset_owner{owner_kind="Deployment",owner_name="frontend"})`:      1,
		`max(kube_pod_container_resource_requests{namespace="test",resource="cpu"})`:       0.1,
		`count(kube_horizontalpodautoscaler_info{scaletargetref_name="checkout"})`:         1,
		`count(node_load1 * on (instance) group_left (nodename) node_uname_info >= 0.5)`:   nodes,
		`count(kube_node_status_allocatable{resource="cpu"} * on (node) kube_node_info>0)`: nodes,
	} {
		value, _, _, err := promv1.NewAPI(promClient).Query(t.Context(), expr, at)
		must(t, err)
		if got := value.(model.Vector); len(got) != 1 || math.Abs(float64(got[0].Value)-want) > 1e-6 {
			t.Errorf("%s = %v, want %v", expr, got, want)
		}
	}

	snapshot, err := TakeSnapshot(t.Context(), kube.Client)
	must(t, err)
	must(t, kube.Client.Delete(t.Context(), &snapshot.Pods[0]))
	testenv.Eventually(t, "a replacement pod has live usage", func() bool {
		value, _, _, err := promv1.NewAPI(promClient).Query(t.Context(),
			cpuMetric+` and on (pod) (time() - kube_pod_created < 3600)`, time.Now())
		must(t, err)
		return len(value.(model.Vector)) > 0
	})
}
