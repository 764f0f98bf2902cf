//go:build compat

package e2e_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/test/testenv"
)

const (
	compatScrape = 30 * time.Second
	// noisyRange is how far, in cores, the noisy workload's usage varies from one scrape to the next.
	noisyRange = 0.6
)

// compatFixture has 8 days of the shapes that back ends could read differently.
func compatFixture(end time.Time) fixture {
	begin, random := end.AddDate(0, 0, -8), rand.New(rand.NewPCG(3, 4))
	steady := func(v float64) func(time.Time) float64 { return func(time.Time) float64 { return v } }
	noisy := func(least, spread float64) func(time.Time) float64 {
		return func(time.Time) float64 { return least + spread*random.Float64() }
	}
	// Each hour has a level of its own, so a minute that is counted in the wrong hour shows.
	hourly := func(unit float64) func(time.Time) float64 {
		return func(t time.Time) float64 { return unit * float64(1+t.Unix()/3600*7%23) }
	}
	var f fixture
	f.state("kube_node_info", begin, end, 1, "node", "n1")
	f.state("kube_node_status_allocatable", begin, end, 32, "node", "n1", "resource", "cpu")
	f.state("kube_node_status_allocatable", begin, end, 65536*mib, "node", "n1", "resource", "memory")
	single := func(name string, from time.Time, cores, bytes, pressure func(time.Time) float64) {
		f.pod(fixturePod{name + "-0", "StatefulSet", name, "Running", from, end, compatScrape, cores, bytes, pressure}, end)
	}
	single("noisy", begin, noisy(0.7, noisyRange), noisy(400*mib, 300*mib), nil)
	single("hourly", begin, hourly(0.05), hourly(40*mib), nil)
	single("pressed", begin, steady(0.5), noisy(100*mib, 10*mib), steady(0.25))
	single("young", end.Add(-5*time.Hour), steady(0.3), steady(90*mib), nil)

	rollout := end.Add(-50*time.Hour - 11*time.Minute)
	for _, p := range []fixturePod{
		{"rolled-1-x", "ReplicaSet", "rolled-1", "Running", begin, rollout, compatScrape, steady(0.9), noisy(600*mib, 50*mib), nil},
		{"rolled-2-x", "ReplicaSet", "rolled-2", "Running", rollout, end, compatScrape, steady(0.4), noisy(300*mib, 50*mib), nil},
	} {
		f.pod(p, p.to)
		f.state("kube_replicaset_owner", p.from, end, 1, "namespace", "shop", "replicaset", p.owner,
			"owner_kind", "Deployment", "owner_name", "rolled", "owner_is_controller", "true")
	}

	// An OOM kill resets the counter, and a second job scrapes the same container.
	first, killed := len(f), end.Add(-30*time.Hour)
	single("killed", begin, steady(0.2), noisy(200*mib, 50*mib), nil)
	for i, p := range f[first].Points {
		if p.Time.After(killed) {
			f[first].Points[i].Value = 0.2 * p.Time.Sub(killed).Seconds()
		}
	}
	for _, s := range f[first : first+2] {
		s.Labels = maps.Clone(s.Labels)
		s.Labels["job"] = "cadvisor"
		f = append(f, s)
	}
	container := []string{"namespace", "shop", "pod", "killed-0", "uid", "uid-killed-0", "container", "app"}
	f.state("kube_pod_container_resource_limits", begin, end, 2048*mib, append(container, "resource", "memory")...)
	f.state("kube_pod_container_status_last_terminated_reason", killed, end, 1, append(container, "reason", "OOMKilled")...)
	f.state("kube_pod_container_status_last_terminated_timestamp", killed, end, float64(killed.Unix()), container...)
	return f
}

// tolerance is how far a column may lie from Prometheus 2's.
func tolerance(backend testenv.Backend, workload, column string) float64 {
	if !strings.HasSuffix(column, "_millicores") {
		return 0
	}
	// Rates are rounded up, so the last bit of a float can make a millicore.
	const rounding = 1
	if backend == testenv.VictoriaMetrics && workload == "noisy" {
		// Its rate starts at the scrape before the window, and so is the mean of n intervals where
		// Prometheus' is that of n-1. One more value moves a mean by at most 1/n of the values' range.
		return rounding + 1000*noisyRange/float64(5*time.Minute/compatScrape)
	}
	return rounding
}

func agree(t *testing.T, backend testenv.Backend, got, want rows) {
	t.Helper()
	if a, b := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)); !slices.Equal(a, b) {
		t.Fatalf("the workloads are %v, want %v", a, b)
	}
	for workload, row := range want {
		for column, value := range row {
			a, isNumber := got[workload][column].(float64)
			b, wantNumber := value.(float64)
			switch other := got[workload][column]; {
			case column == "computed_at" || reflect.DeepEqual(other, value):
			case isNumber && wantNumber && math.Abs(a-b) <= tolerance(backend, workload, column):
				t.Logf("%s: %s is %v, and %v on Prometheus 2", workload, column, a, b)
			default:
				t.Errorf("%s: %s is %v, want %v", workload, column, other, value)
			}
		}
	}
}

func TestBackendsGiveTheSameRecommendations(t *testing.T) {
	end := time.Date(2025, 3, 12, 14, 20, 0, 0, time.UTC)
	at, series := end.Format(time.RFC3339), compatFixture(end)
	var want rows
	for _, backend := range []testenv.Backend{testenv.Prometheus2, testenv.Prometheus3, testenv.VictoriaMetrics} {
		prom, err := backend.Start(t.Context(), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(prom.Stop)
		prom.Load(t, series)
		scan := func(t *testing.T) rows {
			return parseRows(t, testenv.Tare(t, "scan", "--prometheus-url", prom.URL, "--at", at, "-o", "json"))
		}
		if want == nil {
			want = scan(t)
			if len(want) != 6 || want["noisy"]["status"] != "ok" || want["young"]["status"] == "ok" || want["killed"]["oom_count"] != 1.0 {
				t.Fatalf("the fixture was not read as meant: %v", want)
			}
		}
		t.Run(string(backend)+"/scan", func(t *testing.T) {
			agree(t, backend, scan(t), want)
			// VictoriaMetrics answers the second from its cache.
			agree(t, backend, scan(t), want)
		})
		t.Run(string(backend)+"/collect and recommend", func(t *testing.T) {
			database := testenv.Database(t)
			for _, until := range []string{end.Add(-97 * time.Minute).Format(time.RFC3339), at} {
				testenv.Tare(t, "collect", "--once", "--at", until, "--database-url", database, "--prometheus-url", prom.URL)
			}
			testenv.Tare(t, "recommend", "--once", "--at", at, "--database-url", database)
			agree(t, backend, parseRows(t, testenv.Query[string](t, database, `SELECT json_agg(r)::text FROM tare.workload_recommendations r`)), want)
		})
		prom.Stop()
	}
}
