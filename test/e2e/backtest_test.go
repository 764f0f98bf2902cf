package e2e_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tare-k8s/tare/test/testenv"
)

const traceHeader = "timestamp,workload,cpu_cores,memory_bytes\n"

type printedScore struct {
	CPU, Memory               printedShares
	Nodes, Moves, OOMs, Churn float64
}

type printedShares struct{ Saturated, Reserved, Overload, Unserved float64 }

func writeTrace(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readRecords(t *testing.T, path string) [][]string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestBacktestDecisionsRescoreToThePrintedScores(t *testing.T) {
	const workloads, steps, warmUp, start = 45, 4 * 288, 2 * 288, 1704067200
	random := rand.New(rand.NewPCG(3, 4))
	// usage is in millicores and bytes, by timestamp and name as the decisions spell them.
	usage, replicas, node := map[[2]string][2]float64{}, map[string]float64{}, [2]float64{8000, 16384 * mib}
	var text strings.Builder
	text.WriteString(traceHeader)
	for w := range workloads {
		name, written := fmt.Sprintf("w%02d", w), ""
		if w == 0 {
			name, written = `=sum("a,b")`, "'"
		}
		var now [2]float64
		for step := range steps {
			at := strconv.Itoa(start + 300*step)
			if surge := step == steps-100; step == 0 || surge || random.IntN(50) > 0 {
				now = [2]float64{math.Round(100 * math.Exp(random.NormFloat64())), math.Round(200 * mib * math.Exp(random.NormFloat64()))}
				if surge {
					now[1] = 3000 * mib
				}
				fmt.Fprintf(&text, "%s,\"%s\",%v,%.0f\n", at, strings.ReplaceAll(name, `"`, `""`), now[0]/1000, now[1])
			}
			usage[[2]string{at, written + name}] = now
			replicas[written+name] = max(replicas[written+name], math.Ceil(4*now[0]/node[0]), math.Ceil(4*now[1]/node[1]))
		}
	}
	out := filepath.Join(t.TempDir(), "decisions.csv")
	var printed map[string]printedScore
	stdout := testenv.Tare(t, "backtest", writeTrace(t, text.String()), "--warm-up", "2d", "--node-size", "8,16Gi", "--reshuffle", "24h", "--late",
		"--evict", "--tighten-limits", "--limit-history", "1d", "--strategy", "max-spike", "--decisions", out, "-o", "json")
	if err := json.Unmarshal([]byte(stdout), &printed); err != nil || len(printed) != 1 {
		t.Fatal(err, stdout)
	}

	pods := 0.0
	for _, n := range replicas {
		pods += n
	}
	records := readRecords(t, out)
	const header = "timestamp,workload,node,cpu_request_cores,memory_request_bytes,memory_limit_bytes,replica"
	if strings.Join(records[0], ",") != header || len(records) != 1+int(pods)*(steps-warmUp) || pods == workloads {
		t.Fatalf("%d lines for %v pods, under %s", len(records), pods, records[0])
	}
	type total struct{ requested, used [2]float64 }
	nodes, before := map[[2]string]total{}, map[[2]string][]string{}
	var want printedScore
	const days = (steps - warmUp) / 288
	for _, r := range records[1:] {
		number := func(i int) float64 { v, _ := strconv.ParseFloat(r[i], 64); return v }
		used, known := usage[[2]string{r[0], r[1]}]
		if !known || number(6) >= replicas[r[1]] {
			t.Fatalf("no such step, workload and replica: %q", r)
		}
		sum := nodes[[2]string{r[0], r[2]}]
		for i, request := range []float64{math.Round(1000 * number(3)), number(4)} {
			sum.used[i] += used[i] / replicas[r[1]]
			if sum.requested[i] += request; sum.requested[i] > node[i] {
				t.Fatalf("the node is overbooked: %q", r)
			}
		}
		if nodes[[2]string{r[0], r[2]}] = sum; number(5) > 0 && used[1]/replicas[r[1]] > number(5) {
			want.OOMs += 1000.0 / workloads / days
		}
		switch last := before[[2]string{r[1], r[6]}]; {
		case last == nil:
		case last[2] != r[2]:
			want.Moves += 1 / pods / days
		case !slices.Equal(last[3:], r[3:]):
			want.Churn += 1 / pods / days
		}
		before[[2]string{r[1], r[6]}] = r
	}
	want.Nodes = float64(len(nodes)) / (steps - warmUp)
	for i, shares := range []*printedShares{&want.CPU, &want.Memory} {
		var used float64
		for _, sum := range nodes {
			used += sum.used[i]
		}
		for _, sum := range nodes {
			if shares.Reserved += sum.requested[i] / used; sum.used[i] > sum.requested[i] {
				shares.Overload += 1 / float64(len(nodes))
				shares.Unserved += (sum.used[i] - sum.requested[i]) / used
			}
			if sum.used[i] > node[i] {
				shares.Saturated += 1 / float64(len(nodes))
			}
		}
	}
	// A replica's part of the usage is rounded to a microcore and a byte.
	if diff := cmp.Diff(want, printed["max-spike"], cmpopts.EquateApprox(1e-5, 0)); diff != "" || want.OOMs*want.Moves*want.Churn*want.Memory.Saturated == 0 {
		t.Errorf("%+v: %s", want, diff)
	}
}

func TestBacktestReadsTheSameTraceFromPrometheusAndTheDatabase(t *testing.T) {
	end := time.Date(2025, 6, 11, 14, 22, 0, 0, time.UTC)
	begin := end.Add(-9 * time.Hour)
	steady := func(v float64) func(time.Time) float64 { return func(time.Time) float64 { return v } }
	byMinute := func(t time.Time) float64 { return float64(100+t.Minute()) * mib }
	var f fixture
	f.state("kube_node_info", begin, end, 1, "node", "n1")
	f.state("kube_replicaset_owner", begin, end, 1, "namespace", "shop", "replicaset", "web-1", "owner_kind", "Deployment", "owner_name", "web", "owner_is_controller", "true")
	f.pod(fixturePod{"web-1-a", "ReplicaSet", "web-1", "Running", begin, end, time.Minute, steady(0.5), steady(50 * mib), steady(0.5)}, end)
	f.pod(fixturePod{"web-1-b", "ReplicaSet", "web-1", "Running", begin, end, time.Minute, steady(0.6), byMinute, nil}, end)
	f.pod(fixturePod{"db-0", "StatefulSet", "db", "Running", end.Add(-100 * time.Minute), end, time.Minute, steady(1), byMinute, nil}, end)
	prom, database := testenv.Prometheus(t), testenv.PlainDatabase(t)
	prom.Load(t, f)
	testenv.Tare(t, "collect", "--once", "--at", end.Format(time.RFC3339), "--backfill", "10h", "--database-url", database, "--prometheus-url", prom.URL)

	// The first end is in the hour that is not packed yet.
	for _, at := range []time.Time{end, end.Add(-44 * time.Minute)} {
		replay := func(source ...string) (scores, export string) {
			export = filepath.Join(t.TempDir(), "trace.csv")
			args := []string{"backtest", "--history", "6h", "--warm-up", "1h", "--at", at.Format(time.RFC3339), "-n", "shop", "--export", export}
			return testenv.Tare(t, append(args, source...)...), export
		}
		live, liveExport := replay("--prometheus-url", prom.URL)
		stored, storedExport := replay("--database-url", database)
		records := readRecords(t, storedExport)
		if diff := cmp.Diff(readRecords(t, liveExport), records); diff != "" || live != stored {
			t.Errorf("at %s: %s\n%s\n%s", at, diff, live, stored)
		}
		// The cluster has both replicas of web, and the export only the highest.
		again := testenv.Tare(t, "backtest", storedExport, "--warm-up", "1h")
		if !strings.Contains(stored, "3 pods of 2 workloads") || !strings.Contains(again, "2 pods of 2 workloads") || !strings.Contains(stored, "AS DECLARED") {
			t.Errorf("the export scores\n%s\nand the database\n%s", again, stored)
		}
		// One replica waits for CPU, and the other has the most memory, in the step's last minute.
		noon := strconv.FormatInt(end.Truncate(12*time.Hour).Unix(), 10)
		want := []string{noon, "shop/Deployment/web/app", "0.75", strconv.Itoa(104 * mib), "2", strconv.Itoa(2048 * mib)}
		if !slices.ContainsFunc(records, func(r []string) bool { return slices.Equal(r, want) }) {
			t.Errorf("no row %q in %q", want, records)
		}
	}
	if p := testenv.StartTare(t, "backtest", "--database-url", database, "-n", "other"); p.Wait() != 1 || !strings.Contains(p.Stderr(), "no usage") {
		t.Error("another namespace has usage")
	}
}

func TestBacktestRefusesInOneLineAndHarmsNoFile(t *testing.T) {
	const text = traceHeader + "0,a,1,1\n300,a,1,1\n"
	good, old := writeTrace(t, text), writeTrace(t, text)
	link := filepath.Join(t.TempDir(), "link.csv")
	if err := os.Symlink(good, link); err != nil {
		t.Fatal(err)
	}
	for want, c := range map[string]struct {
		args []string
		exit int
	}{
		"no history to replay":     {nil, 2},
		"is not one of":            {[]string{good, "--strategy", "peak,best"}, 2},
		"holds one strategy":       {[]string{good, "--strategy", "peak,calibrated", "--decisions", old}, 2},
		"is the trace itself":      {[]string{good, "--warm-up", "0", "--decisions", link}, 2},
		"multiple of 5 minutes":    {[]string{good, "--reshuffle", "1m"}, 2},
		"such as 16,64Gi":          {[]string{good, "--node-size", "16"}, 2},
		"not an amount of memory":  {[]string{good, "--node-size", "16,64"}, 2},
		"not an amount of CPU":     {[]string{good, "--node-size", "0,64Gi"}, 2},
		"karpenter or cluster-":    {[]string{good, "--autoscaler", "keda"}, 2},
		"no requests to replay":    {[]string{good, "--strategy", "declared"}, 1},
		"--history is for":         {[]string{good, "--history", "9d"}, 2},
		"unknown flag: --mode":     {[]string{good, "--mode", "apply"}, 2},
		"a shorter --warm-up":      {[]string{good, "--decisions", old}, 1},
		`line 4: cpu_cores is "x"`: {[]string{writeTrace(t, text+"600,a,x,1\n"), "--decisions", old}, 1},
	} {
		p := testenv.StartTare(t, append([]string{"backtest"}, c.args...)...)
		if exit := p.Wait(); exit != c.exit || !strings.Contains(p.Stderr(), want) || strings.Count(p.Stderr(), "\n") != 1 || p.Stdout() != "" {
			t.Errorf("exit %d with %q, want %d and one line with %q", exit, p.Stderr(), c.exit, want)
		}
	}
	for _, path := range []string{good, old} {
		kept, _ := os.ReadFile(path)
		if files, _ := os.ReadDir(filepath.Dir(path)); string(kept) != text || len(files) != 1 {
			t.Errorf("%s holds %q, among %v", path, kept, files)
		}
	}
}
