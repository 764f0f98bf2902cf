package e2e_test

import (
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/internal/store/row"
	"github.com/tare-k8s/tare/test/testenv"
)

var gpusEnd = time.Date(2025, 3, 12, 12, 0, 0, 0, time.UTC)

// labelled takes its labels as "name=value,name=value".
func labelled(metric, labels string, points []testenv.Point) testenv.Series {
	s := testenv.Series{Labels: map[string]string{"__name__": metric}, Points: points}
	for pair := range strings.SplitSeq(labels, ",") {
		name, value, _ := strings.Cut(pair, "=")
		s.Labels[name] = value
	}
	return s
}

// lastWeek has a point every 4 minutes, which is within Prometheus's lookback.
func lastWeek(value float64) (points []testenv.Point) {
	for t := gpusEnd.Add(-169 * time.Hour); !t.After(gpusEnd); t = t.Add(4 * time.Minute) {
		points = append(points, testenv.Point{Time: t, Value: value})
	}
	return points
}

func gpuRows(t *testing.T, text string) (rows []row.GPU) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &rows); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestGPUsFromTheirSeriesAndOwnersAlone(t *testing.T) {
	var series []testenv.Series
	for i, gpu := range []struct {
		owner   string
		percent float64
	}{{"notebook", 0}, {"notebook", 0}, {"serving", 10}, {"", 0}} {
		labels := fmt.Sprintf("job=dcgm,Hostname=n1,UUID=GPU-%d,modelName=NVIDIA A100-SXM4-40GB", i)
		if gpu.owner != "" {
			pod := fmt.Sprintf("namespace=ml,pod=%s-%d", gpu.owner, i)
			labels += "," + pod
			series = append(series, labelled("kube_pod_owner", pod+",owner_kind=StatefulSet,owner_name="+gpu.owner, lastWeek(1)))
		}
		for metric, value := range map[string]float64{"GPU_UTIL": gpu.percent, "FB_USED": 3000, "FB_FREE": 37000, "POWER_USAGE": 100} {
			series = append(series, labelled("DCGM_FI_DEV_"+metric, labels, lastWeek(value)))
		}
	}
	prom := testenv.Prometheus(t)
	prom.Load(t, series)
	at, scanned := "--at="+gpusEnd.Format(time.RFC3339), "--prometheus-url="+prom.URL
	summary := func(rows []row.GPU) (lines []string) {
		for _, g := range rows {
			lines = append(lines, fmt.Sprint(g.Kind, " ", g.Workload, " ", g.GPUs, g.IdleGPUHours, g.IdleCost, " ", g.PriceSource, " ", g.Advice, " ", g.Confidence))
		}
		return lines
	}
	direct := gpuRows(t, testenv.Tare(t, "gpus", scanned, at, "--gpu-price=2", "-o", "json"))
	if diff := cmp.Diff([]string{"StatefulSet notebook 2 336 672 flat release high", "StatefulSet serving 1 0 0 flat mig medium"}, summary(direct)); diff != "" {
		t.Error(diff)
	}
	contains := func(text string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("no %q in:\n%.3000s", part, text)
			}
		}
	}
	table := testenv.Tare(t, "gpus", scanned, at)
	t.Log("\n" + table)
	contains(table, "336 of 504 GPU-hours", "at placeholder prices", "Use MIG 1g.5gb", "168 GPU-hours that no pod held")
	contains(testenv.Tare(t, "gpus", scanned, "--at=2020-01-01T00:00:00Z", "-o", "json"), "[]")

	database := testenv.Database(t)
	stored := "--database-url=" + database
	testenv.Tare(t, "collect", "--once", scanned, stored, at, "--backfill=7d")
	testenv.Tare(t, "recommend", "--once", stored, at, "--gpu-price=2")
	view := testenv.Query[string](t, database, `SELECT json_agg(g ORDER BY idle_cost DESC)::text FROM tare.gpu_recommendations g`)
	if diff := cmp.Diff(direct, gpuRows(t, testenv.Tare(t, "gpus", stored, "-o", "json"))) + cmp.Diff(direct, gpuRows(t, view)); diff != "" {
		t.Error(diff)
	}
	contains(testenv.Tare(t, "gpus", stored, "--at="+gpusEnd.Add(-100*time.Hour).Format(time.RFC3339), "-o", "csv"), ",2,68,136,136,", ",release,,low,")
	contains(testenv.Tare(t, "gpus", stored, "-n", "shop"), "No pod in shop held a measured GPU")
	contains(testenv.Tare(t, "report", stored), `id="gpus"`, "ml/notebook", "which cost 672")

	t.Run("with usage and a priced node", func(t *testing.T) {
		const container, other = "namespace=ml,pod=serving-2,container=app", "namespace=shop,pod=web,container=app"
		more := []testenv.Series{
			labelled("container_cpu_usage_seconds_total", container, lastWeek(1)), labelled("container_memory_working_set_bytes", container, lastWeek(1<<30)),
			labelled("container_cpu_usage_seconds_total", other, lastWeek(1)), labelled("container_memory_working_set_bytes", other, lastWeek(1<<30)),
			labelled("kube_pod_info", "namespace=shop,pod=web,node=n1", lastWeek(1)), labelled("kube_pod_container_info", other, lastWeek(1)),
			labelled("kube_namespace_labels", "namespace=ml,label_team=research", lastWeek(1)),
			labelled("kube_node_info", "node=n1", lastWeek(1)), labelled("kube_node_labels", "node=n1,label_node_kubernetes_io_instance_type=big", lastWeek(1)),
		}
		for resource, amount := range map[string]float64{"cpu": 10, "memory": 100 << 30, "nvidia_com_gpu": 4} {
			more = append(more, labelled("kube_node_status_allocatable", "node=n1,resource="+resource, lastWeek(amount)))
		}
		prom, prices := testenv.Prometheus(t), filepath.Join(t.TempDir(), "prices.csv")
		prom.Load(t, append(more, series...))
		if err := os.WriteFile(prices, []byte("instance_type,price\nbig,12\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		// At these flat prices the GPUs are 4 of the node's 6, so each costs 12 × 4/6 ÷ 4 = 2.
		flags := []string{"--prometheus-url=" + prom.URL, at, "--backfill=7d", "--price-file=" + prices, "--cpu-price=0.1", "--memory-price=0.01", "--gpu-price=1"}
		contains(testenv.Tare(t, append([]string{"scan"}, flags...)...), "idle for 336 of 504 GPU-hours, which cost 672 USD. See `tare gpus`.")
		database := testenv.Database(t)
		testenv.Tare(t, "collect", "--once", flags[0], at, "--backfill=1d", "--database-url="+database, "--labels=team")
		testenv.Tare(t, "recommend", "--once", at, "--database-url="+database, "--energy-price=0.5", "--carbon-intensity=100", "--labels=team")
		for _, more := range []string{"--all", "--gpu-price=3"} {
			contains(testenv.Tare(t, "gpus", "--database-url="+database, more, "-o", "json"), `"team": "research"`)
		}
		contains(testenv.Query[string](t, database, `SELECT string_agg(concat_ws(' ', part, workload, (kwh / measured)::real, (cost / kwh)::real, (carbon_kg / kwh)::real, placeholders), ', ' ORDER BY part, workload)
			FROM tare.energy, (SELECT sum(gpu_watts) / 60000 AS measured FROM tare.node_power WHERE minute > '2025-03-12Z') p WHERE day = '2025-03-12'`),
			"idle 0.25 0.5 0.1 f, workload notebook 0.5 0.5 0.1 f, workload serving 0.25 0.5 0.1 f")
		// A price makes the report compute the GPUs' rows again, for the whole cluster.
		repriced := []string{"report", "--database-url=" + database, "--gpu-price=3"}
		contains(testenv.Tare(t, repriced...), "ml/notebook")
		if strings.Contains(testenv.Tare(t, append(repriced, "-n", "shop")...), "ml/notebook") {
			t.Error("the page for one namespace shows another's GPUs")
		}
	})
}

// TestGPUTrace replays the gzipped CSV that TARE_TEST_GPU_TRACE names: timestamp,pod,gpu_util_percent,gpu_memory_bytes.
// A trace names no model, so each pod gets an A100 of 80 GB.
func TestGPUTrace(t *testing.T) {
	path := os.Getenv("TARE_TEST_GPU_TRACE")
	if path == "" {
		t.Skip("TARE_TEST_GPU_TRACE is not set")
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(unzipped).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	points := map[[2]string][]testenv.Point{}
	var end time.Time
	var samples, idle float64
	for _, r := range records[1:] {
		seconds, _ := strconv.ParseInt(r[0], 10, 64)
		end = time.Unix(seconds, 0)
		add := func(metric string, value float64) {
			points[[2]string{metric, r[1]}] = append(points[[2]string{metric, r[1]}], testenv.Point{Time: end, Value: value})
		}
		if percent, err := strconv.ParseFloat(r[2], 64); err == nil {
			add("GPU_UTIL", percent)
			if samples++; percent < 1 {
				idle++
			}
		}
		if bytes, err := strconv.ParseFloat(r[3], 64); err == nil {
			add("FB_USED", bytes/(1<<20))
			add("FB_FREE", 81_000-bytes/(1<<20))
		}
	}
	var series []testenv.Series
	for key, values := range points {
		series = append(series, labelled("DCGM_FI_DEV_"+key[0], fmt.Sprintf("namespace=genai,pod=%s,UUID=GPU-%[1]s,modelName=NVIDIA A100-SXM4-80GB", key[1]), values))
	}
	prom := testenv.Prometheus(t)
	prom.Load(t, series)
	args := []string{"gpus", "--prometheus-url=" + prom.URL, "--at=" + end.UTC().Format(time.RFC3339)}
	t.Log("\n" + testenv.Tare(t, args...))
	var held, found float64
	advice := map[string]int{}
	for _, g := range gpuRows(t, testenv.Tare(t, append(args, "-o", "json")...)) {
		held, found = held+g.GPUHours, found+g.IdleGPUHours
		advice[fmt.Sprint(g.Advice, " ", g.Confidence)]++
	}
	for _, name := range slices.Sorted(maps.Keys(advice)) {
		t.Logf("%s: %d", name, advice[name])
	}
	t.Logf("%.0f of %.0f GPU-hours are idle (%.1f%%), and %.1f%% of the file's %.0f samples", found, held, 100*found/held, 100*idle/samples, samples)
	if math.Abs(found/held-idle/samples) > 0.05 {
		t.Error("the two shares are over 5 points apart")
	}
}
