package e2e_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/row"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// threeClouds has 4 nodes each of EKS, GKE and AKS. Each pool has 8 pods that declare half a node, and use a tenth of one.
func threeClouds(start time.Time) *sim.Fleet {
	f := &sim.Fleet{Start: start, Namespaces: []model.Namespace{{Name: "shop", Meta: model.Meta{Labels: map[string]string{"team": "web"}}}}}
	for i, labels := range []map[string]string{
		{"eks.amazonaws.com/nodegroup": "eks", "eks.amazonaws.com/capacityType": "ON_DEMAND", corev1.LabelInstanceTypeStable: "m5.2xlarge"},
		{"cloud.google.com/gke-nodepool": "gke", "cloud.google.com/gke-spot": "true", corev1.LabelInstanceTypeStable: "n2-standard-8"},
		{"kubernetes.azure.com/agentpool": "aks", corev1.LabelInstanceTypeStable: "Standard_D8s_v5"},
	} {
		for j := range 4 {
			f.Nodes = append(f.Nodes, sim.Node{Name: fmt.Sprint("n", 4*i+j), Allocatable: sim.Resources("8", "32Gi"), Labels: labels})
		}
	}
	// A fleet deals its pods round the nodes, so each of these has one on each node of a pool.
	for _, name := range []string{"free", "apart", "guarded", "free2", "free3", "free4"} {
		f.Workloads = append(f.Workloads, sim.Workload{
			Namespace: "shop", Name: name, Replicas: 4, Usage: sim.Constant(0.8, 1<<30), Resources: corev1.ResourceRequirements{Requests: sim.Resources("4", "4Gi")},
		})
	}
	return f
}

// deploy stores a fleet's objects as they are, with the constraints that kube-state-metrics doesn't show.
func deploy(t *testing.T, c client.Client, f *sim.Fleet, at time.Time) {
	selector := func(name string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{sim.WorkloadLabel: name}}
	}
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "never"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector("guarded"), MinAvailable: new(intstr.FromString("80%"))},
	}
	for _, object := range append(slices.Collect(f.Objects(at)), budget) {
		switch o := object.(type) {
		case *appsv1.ReplicaSet:
			o.Spec.Selector, o.Spec.Template.Labels = selector("any"), selector("any").MatchLabels
			o.Spec.Template.Spec.Containers = []corev1.Container{{Name: "app", Image: "app"}}
		case *corev1.Pod:
			if o.Labels[sim.WorkloadLabel] == "apart" {
				o.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
					RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: selector("apart")}},
				}}
			}
		}
		if err := c.Create(t.Context(), object); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCost(t *testing.T) {
	t.Parallel()
	end := time.Now().UTC().Truncate(time.Hour).Add(-time.Hour)
	fleet, prom, cluster, database := threeClouds(end.Add(-30*time.Hour)), testenv.Prometheus(t), testenv.OwnCluster(t), testenv.Database(t)
	if err := fleet.WriteSeries(t.Context(), prom, time.Minute, end); err != nil {
		t.Fatal(err)
	}
	for _, node := range fleet.Nodes[8:] {
		prom.Load(t, []testenv.Series{{Labels: map[string]string{"__name__": "node_total_hourly_cost", "node": node.Name}, Points: []testenv.Point{{Time: end, Value: 0.5}}}})
	}
	deploy(t, cluster.Client, fleet, end)
	prices := filepath.Join(t.TempDir(), "prices.yaml")
	if err := os.WriteFile(prices, []byte("m5.2xlarge: 0.4\nn2-standard-8: {on-demand: 0.39, spot: 0.1}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	at := func(ago time.Duration) string { return "--at=" + end.Add(-ago).Format(time.RFC3339) }
	scanned, kubeconfig, priced, stored := "--prometheus-url="+prom.URL, "--kubeconfig="+cluster.Kubeconfig, "--price-file="+prices, "--database-url="+database
	cost := func(args ...string) (b row.Bill, pools []string) {
		t.Helper()
		if err := json.Unmarshal([]byte(testenv.Tare(t, append([]string{"cost", "-o", "json"}, args...)...)), &b); err != nil {
			t.Fatal(err)
		}
		for _, p := range b.Pools {
			pools = append(pools, fmt.Sprintf("%s %s %s %d→%d %.0f→%.0f %s", p.Pool, p.CapacityType, p.PriceSource, p.NodesNow, *p.NodesAfter, p.MonthlyNow, *p.MonthlyAfter, *p.BoundBy))
		}
		return b, pools
	}

	whole, pools := cost(scanned, at(0), kubeconfig, priced)
	want := []string{"aks on-demand opencost 4→4 1460→1460 disruption_budget", "eks on-demand file 4→1 1168→292 cpu", "gke spot file 4→4 292→292 anti_affinity"}
	if !slices.Equal(pools, want) || whole.MonthlyNow != 2920 || *whole.MonthlyAfter != 2044 || len(whole.Notes) > 0 {
		t.Fatalf("with Kubernetes: %q and %+v, want %q", pools, whole, want)
	}

	t.Run("kube-state-metrics gives the same pools, and says what it can't show", func(t *testing.T) {
		b, pools := cost(scanned, at(0), priced)
		want := []string{"aks on-demand opencost 4→1 1460→365 cpu", "eks on-demand file 4→1 1168→292 cpu", "gke spot file 4→1 292→73 cpu"}
		if !slices.Equal(pools, want) || len(b.Notes) != 1 || !strings.Contains(b.Notes[0], "--kubeconfig") {
			t.Errorf("got %q and %q, want %q", pools, b.Notes, want)
		}
	})

	t.Run("scan opens with the same bill, and says that prices are placeholders", func(t *testing.T) {
		text := testenv.Tare(t, "scan", scanned, at(0), kubeconfig, priced)
		t.Log("\n" + text)
		if !strings.HasPrefix(strings.Join(strings.Fields(text), " "), "Bill now 2,920 USD a month 12 nodes With Tare 2,044 USD a month 9 nodes saves 876 (30%)") {
			t.Errorf("it opens otherwise:\n%s", text)
		}
		for _, command := range []string{"scan", "cost"} {
			text = testenv.Tare(t, command, scanned, at(0))
			if !strings.Contains(text, "are placeholders") || slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return utf8.RuneCountInString(line) > 120 }) {
				t.Errorf("%s names no placeholders, or is over 120 columns wide:\n%s", command, text)
			}
		}
		if text = testenv.Tare(t, "scan", scanned, at(0), "-n", "shop"); !strings.Contains(text, "The bill after is unknown") || strings.Contains(text, "With Tare") {
			t.Errorf("one namespace has a bill after:\n%s", text)
		}
	})

	t.Run("the views agree, and the costs add up over an outage", func(t *testing.T) {
		testenv.Tare(t, "collect", scanned, kubeconfig, stored, at(0), "--labels=team")
		for _, ago := range []time.Duration{3 * time.Hour, 0} {
			testenv.Tare(t, "recommend", stored, at(ago), priced, "--labels=team")
		}
		fromRun, _ := cost(stored)
		var fromView []row.Pool
		if err := json.Unmarshal([]byte(testenv.Query[string](t, database, `SELECT json_agg(p ORDER BY monthly_now DESC)::text FROM tare.node_pools p`)), &fromView); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(whole, fromRun) + cmp.Diff(whole.Pools, fromView); diff != "" {
			t.Error(diff)
		}
		// The nodes cost 4 an hour, and the first run counts for a minute. Two thirds of a price is for CPU, which is all requested,
		// and a third for memory, of which a quarter is.
		const spent = 4 * (3 + 1.0/60)
		for query, want := range map[string]float64{
			`SELECT sum(cost) FROM tare.costs`:                                  spent,
			`SELECT sum(cost) FROM tare.node_pool_days`:                         spent,
			`SELECT sum(node_hours) FROM tare.node_pool_days`:                   3 * spent,
			`SELECT sum(cost) FROM tare.costs WHERE labels->>'team' = 'web'`:    spent * 3 / 4,
			`SELECT sum(idle_cost) FROM tare.costs WHERE pool IS NOT NULL`:      spent / 4,
			`SELECT sum(used_cost) FROM tare.costs`:                             spent * (0.2*2/3 + 2.0/32/3),
			`SELECT sum(monthly_saving) FROM tare.workload_recommendations`:     876,
			`SELECT sum(monthly_cost) / 100 FROM tare.workload_recommendations`: 29.2 * 3 / 4,
		} {
			if got := testenv.Query[float64](t, database, query); math.Abs(got-want) > 0.001 {
				t.Errorf("%s = %v, want %v", query, got, want)
			}
		}
		if b, _ := cost(stored, "--cpu-price=0.1", "--memory-price=0.01", "--currency=EUR"); b.Currency != "EUR" || b.MonthlyNow != 8*(0.8+0.32)*730+1460 {
			t.Errorf("at other prices: %+v", b)
		}
		if p := testenv.StartTare(t, "cost", stored, at(100*time.Hour)); p.Wait() != 1 || !strings.Contains(p.Stderr(), "choose a later --at") {
			t.Errorf("before the history: got %q, want status 1 and advice", p.Stderr())
		}
	})

	for want, args := range map[string][]string{
		"not both": {scanned, stored}, "leave out --namespace": {scanned, "-n", "shop"}, "read the price file": {scanned, priced + "x"}, "--prometheus-url": {},
	} {
		if p := testenv.StartTare(t, append([]string{"cost"}, args...)...); p.Wait() != 2 || !strings.Contains(p.Stderr(), want) {
			t.Errorf("%q: got %q, want status 2 and %q", args, p.Stderr(), want)
		}
	}
}
