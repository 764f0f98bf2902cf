package e2e_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/test/testenv"
)

const mib = 1 << 20

// fixture is series for one node, with kube-state-metrics as the only inventory.
type fixture []testenv.Series

func (f *fixture) add(name string, labels map[string]string, from, to time.Time, step time.Duration, value func(time.Time) float64) {
	s := testenv.Series{Labels: map[string]string{"__name__": name}}
	for k, v := range labels {
		s.Labels[k] = v
	}
	for t := from; !t.After(to); t = t.Add(step) {
		s.Points = append(s.Points, testenv.Point{Time: t, Value: value(t)})
	}
	*f = append(*f, s)
}

func (f *fixture) state(name string, from, to time.Time, value float64, pairs ...string) {
	labels := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		labels[pairs[i]] = pairs[i+1]
	}
	f.add(name, labels, from, to, 4*time.Minute, func(time.Time) float64 { return value })
}

func counter(rate func(time.Time) float64, step time.Duration) func(time.Time) float64 {
	total := 0.0
	return func(t time.Time) float64 { total += rate(t) * step.Seconds(); return total }
}

type fixturePod struct {
	name, ownerKind, owner, phase string
	from, to                      time.Time
	step                          time.Duration
	cores, bytes, pressure        func(time.Time) float64
}

func (f *fixture) pod(p fixturePod, end time.Time) {
	labels := map[string]string{"namespace": "shop", "pod": p.name, "container": "app", "job": "kubelet"}
	// Scrapes don't fall on the minute.
	from := p.from.Add(7 * time.Second)
	f.add("container_cpu_usage_seconds_total", labels, from, p.to, p.step, counter(p.cores, p.step))
	f.add("container_memory_working_set_bytes", labels, from, p.to, p.step, p.bytes)
	if p.pressure != nil {
		f.add("container_pressure_cpu_waiting_seconds_total", labels, from, p.to, p.step, counter(p.pressure, p.step))
	}
	pod := func(name string, value float64, pairs ...string) {
		f.state(name, p.from, end, value, append(pairs, "namespace", "shop", "pod", p.name, "uid", "uid-"+p.name)...)
	}
	pod("kube_pod_info", 1, "node", "n1")
	pod("kube_pod_owner", 1, "owner_kind", p.ownerKind, "owner_name", p.owner, "owner_is_controller", "true")
	pod("kube_pod_status_phase", 1, "phase", p.phase)
	pod("kube_pod_container_info", 1, "container", "app", "image", "app:1")
	pod("kube_pod_container_resource_requests", 2, "container", "app", "resource", "cpu", "unit", "core")
	pod("kube_pod_container_resource_requests", 2048*mib, "container", "app", "resource", "memory", "unit", "byte")
}

func promValue(t *testing.T, prom *testenv.Prom, expression string, at time.Time) float64 {
	t.Helper()
	_, body := testenv.Get(t, prom.URL+"/api/v1/query?"+url.Values{"query": {expression}, "time": {at.Format(time.RFC3339)}}.Encode())
	var reply struct {
		Data struct{ Result []struct{ Value [2]any } }
	}
	if err := json.Unmarshal([]byte(body), &reply); err != nil || len(reply.Data.Result) != 1 {
		t.Fatalf("%s: %s", expression, body)
	}
	v, _ := strconv.ParseFloat(reply.Data.Result[0].Value[1].(string), 64)
	return v
}

func TestFromPrometheusToRecommendations(t *testing.T) {
	end := time.Date(2025, 6, 11, 14, 20, 0, 0, time.UTC)
	begin := end.Add(-8 * 24 * time.Hour)
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(most float64) func(time.Time) float64 {
		return func(time.Time) float64 { return random.Float64() * random.Float64() * most }
	}
	daily := func(night, noon float64) func(time.Time) float64 {
		return func(t time.Time) float64 {
			if t.Hour() == 14 {
				return noon
			}
			return night
		}
	}
	var f fixture
	f.state("kube_node_info", begin, end, 1, "node", "n1")
	f.state("kube_node_status_allocatable", begin, end, 16, "node", "n1", "resource", "cpu")
	f.state("kube_node_status_allocatable", begin, end, 65536*mib, "node", "n1", "resource", "memory")
	f.state("kube_replicaset_owner", begin, end, 1, "namespace", "shop", "replicaset", "noisy-1", "owner_kind", "Deployment", "owner_name", "noisy", "owner_is_controller", "true")
	f.pod(fixturePod{"noisy-1-x", "ReplicaSet", "noisy-1", "Running", begin, end, 30 * time.Second,
		noise(2), func(t time.Time) float64 { return math.Round(noise(900 * mib)(t)) }, noise(0.5)}, end)
	f.pod(fixturePod{"daily-0", "StatefulSet", "daily", "Running", begin, end, time.Minute, daily(0.1, 0.8), daily(200*mib, 700*mib), nil}, end)
	f.pod(fixturePod{"brief-x", "Job", "brief", "Succeeded", end.Add(-time.Hour), end.Add(-time.Hour + 40*time.Second), 15 * time.Second,
		daily(1, 1), daily(50*mib, 50*mib), nil}, end)
	prom := testenv.Prometheus(t)
	prom.Load(t, f)

	scan := func(t *testing.T, at time.Time, flags ...string) rows {
		return parseRows(t, testenv.Tare(t, append([]string{"scan", "--prometheus-url", prom.URL, "--at", at.Format(time.RFC3339), "-o", "json"}, flags...)...))
	}
	scanned, bySpec := scan(t, end), []string{"--strategy", "max-spike", "--tighten-limits"}

	t.Run("the numbers are those of PromQL", func(t *testing.T) {
		const pod = `{pod="noisy-1-x"}`
		byDefault, scanned := scanned["noisy"], scan(t, end, bySpec...)
		if byDefault["memory_limit_bytes"] != nil || byDefault["memory_request_bytes"] != scanned["noisy"]["memory_static_bytes"] {
			t.Errorf("the defaults add a limit, or request less than the static size: %v", byDefault)
		}
		demand := map[string]string{
			"cpu_%s_millicores": `(1000 * rate(container_cpu_usage_seconds_total` + pod + `[5m]) * (1 + rate(container_pressure_cpu_waiting_seconds_total` + pod + `[5m])))`,
			"memory_%s_bytes":   `max_over_time(container_memory_working_set_bytes` + pod + `[1m])`,
		}
		for column, expression := range demand {
			// A range one second short has the same steps whether or not the server includes its left edge.
			over := func(function string, window time.Duration, at time.Time) float64 {
				return promValue(t, prom, fmt.Sprintf("%s%s[%ds:1m])", function, expression, int(window.Seconds())-1), at)
			}
			baseWindow, step := 10*time.Minute, 1.0
			if strings.HasPrefix(column, "memory") {
				baseWindow, step = 30*time.Minute, mib
			}
			peak := over("max_over_time(", time.Hour, end)
			for ago := 1; ago <= 7; ago++ {
				peak = max(peak, over("max_over_time(", time.Hour, end.Truncate(time.Hour).Add(time.Hour).AddDate(0, 0, -ago)))
			}
			week := over("max_over_time(", 14*24*time.Hour, end)
			for name, want := range map[string]float64{
				"base": math.Ceil(over("quantile_over_time(0.75, ", baseWindow, end)), "peak": math.Ceil(peak),
				"request": math.Ceil(peak/step) * step, "static": math.Ceil(week/step) * step,
			} {
				if got := scanned["noisy"][fmt.Sprintf(column, name)]; got != want {
					t.Errorf("%s is %v, and Prometheus says %v", fmt.Sprintf(column, name), got, want)
				}
			}
			if want := math.Ceil(2*week/mib) * mib; step == mib && scanned["noisy"]["memory_limit_bytes"] != want {
				t.Errorf("the limit is %v, want %v", scanned["noisy"]["memory_limit_bytes"], want)
			}
		}
	})

	t.Run("static sizes agree at 03:00 and 14:00", func(t *testing.T) {
		midnight := end.Truncate(24 * time.Hour)
		night, day := scan(t, midnight.Add(3*time.Hour), "--evict")["daily"], scan(t, midnight.Add(14*time.Hour), "--evict")["daily"]
		// At night the request is a tenth above the peak of the hours ahead.
		for column, want := range map[string][2]float64{
			"cpu_static_millicores": {800, 800}, "memory_static_bytes": {700 * mib, 700 * mib}, "cpu_request_millicores": {111, 800},
		} {
			if night[column] != want[0] || day[column] != want[1] {
				t.Errorf("%s is %v and %v, want %v", column, night[column], day[column], want)
			}
		}
	})

	t.Run("a job of 40 seconds has too little data", func(t *testing.T) {
		if row := scanned["brief"]; row["status"] != "too_little_data" || row["cpu_request_millicores"] != 2000.0 {
			t.Errorf("got %v", row)
		}
		if table := testenv.Tare(t, "scan", "--prometheus-url", prom.URL, "--at", end.Format(time.RFC3339)); !strings.Contains(table, "too little data") {
			t.Errorf("the table gives no reason:\n%s", table)
		}
	})

	databases := map[string]func(testing.TB) string{"plain PostgreSQL": testenv.PlainDatabase}
	if testenv.Timescale() {
		databases["TimescaleDB"] = testenv.Database
	}
	for name, create := range databases {
		t.Run(name+" agrees with scan", func(t *testing.T) {
			database := create(t)
			testenv.Tare(t, "migrate", "--database-url", database)
			for _, at := range []time.Time{end.Add(-90 * time.Minute), end.Add(-time.Minute), end, end} {
				testenv.Tare(t, "collect", "--once", "--at", at.Format(time.RFC3339), "--database-url", database, "--prometheus-url", prom.URL)
			}
			testenv.Tare(t, "recommend", "--once", "--at", end.Format(time.RFC3339), "--database-url", database)
			stored := parseRows(t, testenv.Query[string](t, database, `SELECT json_agg(r)::text FROM tare.workload_recommendations r`))
			for _, row := range stored {
				at, _ := time.Parse(time.RFC3339, row["computed_at"].(string))
				row["computed_at"] = at.UTC().Format(time.RFC3339)
			}
			if diff := cmp.Diff(scanned, stored); diff != "" || len(stored) != 3 {
				t.Errorf("%d rows: %s", len(stored), diff)
			}
			if n := testenv.Query[int](t, database, `SELECT count(*) FROM tare.pod_recommendations WHERE node = 'n1'`); n != 2 {
				t.Errorf("%d pods are planned, want 2", n)
			}
			hypertables := testenv.Query[bool](t, database, `SELECT count(*) > 0 FROM pg_extension WHERE extname = 'timescaledb'`)
			if hypertables != (name == "TimescaleDB") {
				t.Errorf("TimescaleDB in use: %v", hypertables)
			}
		})
	}
}
