package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/test/testenv"
)

var sharedEnd = time.Date(2025, 6, 11, 14, 20, 0, 0, time.UTC)

// threeNamespaces has the same names in every cluster, and usage of its own.
func threeNamespaces(cluster string, cores float64, from, to time.Time) (all fixture) {
	random := rand.New(rand.NewPCG(uint64(cores*1000), 8))
	noise := func(most float64) func(time.Time) float64 {
		return func(time.Time) float64 { return (1 + random.Float64()) * most / 2 }
	}
	all.state("kube_node_info", from, to, 1, "node", "n1")
	all.state("kube_node_status_allocatable", from, to, 16, "node", "n1", "resource", "cpu")
	all.state("kube_node_status_allocatable", from, to, 65536*mib, "node", "n1", "resource", "memory")
	all.add("node_load1", map[string]string{"node": "n1"}, from, to, time.Minute, noise(cores))
	for _, namespace := range []string{"shop", "pay", "misc"} {
		var f fixture
		f.pod(fixturePod{"db-0", "StatefulSet", "db", "Running", from, to, time.Minute, noise(cores), noise(cores * 900 * mib), noise(0.1)}, to)
		for _, s := range f {
			s.Labels["namespace"] = namespace
		}
		all = append(all, f...)
	}
	for _, s := range all {
		s.Labels["cluster"] = cluster
	}
	return all
}

// tenant is one cluster's use of a database.
type tenant struct{ prometheus, database, cluster string }

func (c tenant) args(command string, at time.Time, more ...string) []string {
	args := []string{command, "--once", "--at", at.Format(time.RFC3339), "--database-url", c.database, "--cluster", c.cluster}
	if command == "collect" {
		args = append(args, "--prometheus-url", c.prometheus, "--prometheus-selector", `cluster="`+c.cluster+`"`, "--backfill", "26h", "--retention", "192h")
	}
	return append(args, more...)
}

func (c tenant) collect(t *testing.T, at time.Time, more ...string) {
	t.Helper()
	testenv.Tare(t, c.args("collect", at, more...)...)
}

// views is every public row of the cluster, without the numbers and times that the database gives out.
func (c tenant) views(t *testing.T) map[string][]string {
	t.Helper()
	all := map[string][]string{}
	for _, view := range testenv.Query[[]string](t, c.database, `SELECT array_agg(viewname::text) FROM pg_views WHERE schemaname = 'tare'`) {
		all[view] = testenv.Query[[]string](t, c.database, fmt.Sprintf(`SELECT array_agg(r ORDER BY r) FROM tare.%s v,
			concat(to_jsonb(v) - '{id,run_id,started_at,finished_at,seen_at}'::text[]) r WHERE cluster = '%s'`, view, c.cluster))
	}
	return all
}

// plan is what the applier acts on.
func (c tenant) plan(t *testing.T) model.Decisions {
	t.Helper()
	s, err := store.Open(t.Context(), c.database, c.cluster, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	d, _, err := s.Decisions(t.Context())
	if err != nil || len(d.Pods) != 3 {
		t.Fatalf("%d pods are planned: %v", len(d.Pods), err)
	}
	return d
}

func (c tenant) equals(t *testing.T, alone tenant, except ...string) {
	t.Helper()
	want, got := alone.views(t), c.views(t)
	for _, view := range except {
		got[view] = want[view]
	}
	if diff := cmp.Diff(want, got) + cmp.Diff(alone.plan(t), c.plan(t)); diff != "" {
		t.Fatalf("cluster %s differs from one with a collector and a database to itself:\n%s", c.cluster, diff)
	}
}

func TestShardsAndClustersShareADatabase(t *testing.T) {
	end, later := sharedEnd, sharedEnd.Add(10*24*time.Hour)
	ago := func(minutes time.Duration) time.Time { return end.Add(-minutes * time.Minute) }
	prom := testenv.Prometheus(t)
	prom.Load(t, slices.Concat(threeNamespaces("a", 0.5, ago(25*60), end.Add(time.Hour)), threeNamespaces("b", 1.5, ago(25*60), end)))
	prom.Load(t, threeNamespaces("b", 1, later.Add(-time.Hour), later))
	shared := testenv.Database(t)
	a, aloneA := tenant{prom.URL, shared, "a"}, tenant{prom.URL, testenv.Database(t), "a"}
	b, aloneB := tenant{prom.URL, shared, "b"}, tenant{prom.URL, testenv.Database(t), "b"}

	// One collector becomes three, and misc moves to a shard that is ahead of the one that had it.
	a.collect(t, ago(200))
	a.collect(t, ago(130), "--shard", "one", "-n", "shop,misc")
	a.collect(t, ago(10), "--shard", "two", "-n", "pay")
	a.collect(t, end, "--shard", "one", "-n", "shop")
	a.collect(t, end, "--shard", "two", "-n", "pay,misc")
	a.collect(t, end)
	for _, c := range []tenant{aloneA, b, aloneB} {
		c.collect(t, end)
	}
	for _, c := range []tenant{a, aloneA, b, aloneB} {
		testenv.Tare(t, c.args("recommend", end, "--mode", "apply")...)
	}
	a.equals(t, aloneA, "shards")
	b.equals(t, aloneB)
	const statuses = `SELECT string_agg(namespace || ' ' || status, ', ' ORDER BY namespace) FROM tare.workload_recommendations WHERE cluster = 'a'`
	if got := testenv.Query[string](t, shared, statuses); got != "misc ok, pay ok, shop ok" || len(a.views(t)["node_power"]) == 0 {
		t.Fatalf("nothing was compared: %s", got)
	}

	for _, c := range []tenant{b, aloneB} {
		c.collect(t, later)
	}
	if n := len(b.views(t)["usage_hourly"]); n != 6 {
		t.Errorf("%d hours are left after pruning, want 6", n)
	}
	a.equals(t, aloneA, "shards")
	b.equals(t, aloneB)

	for want, flags := range map[string][]string{
		"the shard one is collecting shop": {"--shard", "three", "-n", "shop"},
		"give each collector its own":      {"-n", "shop"},
		"not a shard name":                 {"--shard", "A/B"},
	} {
		p := testenv.StartTare(t, a.args("collect", end, flags...)...)
		if exit := p.Wait(); exit != 2 || !strings.Contains(p.Stderr(), want) {
			t.Errorf("%v: exit %d, %s", flags, exit, p.Stderr())
		}
	}

	// The shard two stops.
	a.collect(t, ago(-10), "--shard", "one", "-n", "shop")
	testenv.Tare(t, a.args("recommend", ago(-10), "--mode", "apply")...)
	if got := testenv.Query[string](t, shared, statuses); got != "misc stale, pay stale, shop ok" {
		t.Errorf("with a shard behind: %s", got)
	}
	if d := a.plan(t); d.Nodes[0].Planned.CPU <= 2*2000 || d.Nodes[0].Planned.CPU >= 3*2000 {
		t.Errorf("the node plans %v, and should keep two pods at 2 cores and shrink the third", d.Nodes[0].Planned.CPU)
	}
}
