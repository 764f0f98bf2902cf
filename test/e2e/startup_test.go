package e2e_test

import (
	"maps"
	"math"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/test/testenv"
)

// slowStarter is a StatefulSet's container that uses 2 cores for its first minute and 50m after.
// It is restarted once, 26 hours before the end. Scrapes begin lag after each start.
func (f *fixture) slowStarter(name string, end time.Time, step, lag time.Duration, withStartTime bool) {
	first, restart := end.Add(-30*time.Hour), end.Add(-26*time.Hour)
	for id, life := range map[string]model.Span{"1": {From: first, To: restart}, "2": {From: restart, To: end}} {
		labels := map[string]string{"namespace": "shop", "pod": name + "-0", "container": "app", "job": "kubelet", "id": id}
		add := func(metric string, labels map[string]string, value func(time.Time) float64) {
			f.add(metric, labels, life.From.Add(lag), life.To, step, value)
		}
		add("container_memory_working_set_bytes", labels, func(time.Time) float64 { return 200 * mib })
		if withStartTime {
			add("container_start_time_seconds", labels, func(time.Time) float64 { return float64(life.From.Unix()) })
		}
		total := map[string]string{"cpu": "total"}
		maps.Copy(total, labels)
		add("container_cpu_usage_seconds_total", total, func(t time.Time) float64 {
			age := t.Sub(life.From).Seconds()
			return 2*min(age, 60) + 0.05*max(age-60, 0)
		})
	}
	pod := func(metric string, value float64, pairs ...string) {
		f.state(metric, first, end, value, append(pairs, "namespace", "shop", "pod", name+"-0")...)
	}
	pod("kube_pod_info", 1, "node", "n1")
	pod("kube_pod_owner", 1, "owner_kind", "StatefulSet", "owner_name", name, "owner_is_controller", "true")
	pod("kube_pod_container_resource_requests", 3, "container", "app", "resource", "cpu")
	pod("kube_pod_container_resource_requests", 2048*mib, "container", "app", "resource", "memory")
}

func (f *fixture) bigNode(end time.Time) {
	f.state("kube_node_status_allocatable", end.Add(-time.Hour), end, 16, "node", "n1", "resource", "cpu")
	f.state("kube_node_status_allocatable", end.Add(-time.Hour), end, 65536*mib, "node", "n1", "resource", "memory")
}

// recommended loads a fixture into Prometheus, and collects and recommends once into a new database.
func recommended(t *testing.T, f fixture, end time.Time, sizing ...string) (prom *testenv.Prom, database string, s *store.Store) {
	t.Helper()
	prom, database = testenv.Prometheus(t), testenv.Database(t)
	prom.Load(t, f)
	once := []string{"--at", end.Format(time.RFC3339), "--database-url", database}
	testenv.Tare(t, append([]string{"collect", "--prometheus-url", prom.URL}, once...)...)
	testenv.Tare(t, append(append([]string{"recommend"}, once...), sizing...)...)
	s, err := store.Open(t.Context(), database, "default", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return prom, database, s
}

func TestTwoCoresForTheFirstMinuteAnd50mAfter(t *testing.T) {
	end := time.Date(2025, 6, 11, 14, 20, 0, 0, time.UTC)
	var f fixture
	f.bigNode(end)
	f.slowStarter("every-15s", end, 15*time.Second, 7*time.Second, false)
	f.slowStarter("every-60s", end, time.Minute, 2*time.Second, false)
	f.slowStarter("every-60s-late", end, time.Minute, 50*time.Second, true)
	prom, _, s := recommended(t, f, end)

	d, _, err := s.Decisions(t.Context())
	if err != nil || len(d.Workloads) != 3 {
		t.Fatalf("%d workloads: %v", len(d.Workloads), err)
	}
	for _, r := range d.Workloads {
		t.Logf("%s: start-up %s, request %s, static %s", r.Workload.Name, r.StartupCPU.Millicores(), r.Admission.Requests.CPU, r.Static.CPU)
		if math.Abs(float64(r.StartupCPU)-2e6) > 1e5 || r.StartupRequest != r.StartupCPU.Millicores() {
			t.Errorf("%s starts with %s and a new pod requests %s, want about 2 cores", r.Workload.Name, r.StartupCPU.Millicores(), r.StartupRequest)
		}
		week := promValue(t, prom, `max(max_over_time(rate(container_cpu_usage_seconds_total{pod="`+r.Workload.Name+`-0"}[5m])[7d:1m]))`, end)
		if static := model.Microcores(week).Millicores(); r.Admission.Requests.CPU != r.StartupRequest || r.Usage[model.CPU].Peak.Millicores() != 50 || r.Static.CPU != static {
			t.Errorf("%s: the row has a request of %s, a peak of %s and %s as static; want the start-up, 50m and %s",
				r.Workload.Name, r.Admission.Requests.CPU, r.Usage[model.CPU].Peak.Millicores(), r.Static.CPU, static)
		}
	}
}
