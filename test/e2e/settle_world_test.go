package e2e_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tare-k8s/tare/applier"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/recommender"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// world is a real control plane, database, recommender and applier, with simulated nodes and time.
type world struct {
	t         *testing.T
	kube      *testenv.Kube
	database  string
	store     *store.Store
	config    config.Config
	clock     testenv.SteppedClock
	metrics   *prometheus.Registry
	workloads map[string]sim.Workload
	// collected is the last minute of usage stored.
	collected time.Time

	mu     sync.Mutex
	writes []string
}

func newWorld(t *testing.T, nodes ...sim.Node) *world {
	ctrllog.SetLogger(logr.Discard())
	w := &world{
		t: t, kube: testenv.FullCluster(t), database: testenv.Database(t), config: config.Default(),
		metrics: prometheus.NewRegistry(), workloads: map[string]sim.Workload{},
	}
	w.clock.Set(time.Now())
	address := testenv.FreeAddress(t)
	a := &w.config.Applier
	w.config.Sizing.Mode, a.LeaderElect, a.PollInterval = model.ModeApply, false, 20*time.Millisecond
	a.Webhook.Listen, a.Webhook.URL, w.config.Sizing.Evict, a.LoadTaint.Enabled = address, "https://"+address, true, true

	testenv.AdvanceDatabaseClock(t, w.database)
	quiet := slog.New(slog.DiscardHandler)
	var err error
	w.store, err = store.Open(t.Context(), w.database, "c", quiet)
	w.must(err)
	t.Cleanup(w.store.Close)
	w.must(w.store.Migrate(t.Context()))
	kubelets, err := sim.NewKubelets(t.Context(), w.kube.Config, nodes)
	w.must(err)
	w.run(kubelets.Run)

	// The applier runs in this process, for its clock, and takes only its account from the chart.
	release := testenv.NewRelease(t, w.kube)
	release.Apply(t, release.UseDatabase(t, w.database),
		`{prometheus: {url: "http://unused.invalid"}, sizing: {apply: true}, eviction: {enabled: true}, loadTaint: {enabled: true}}`)
	access, namespace, err := kube.Config(w.kube.PodProxy(t, release.Pod(t, "applier", "")).Kubeconfig, "")
	w.must(err)
	access.QPS, access.Burst = w.kube.Config.QPS, w.kube.Config.Burst
	access.Wrap(func(next http.RoundTripper) http.RoundTripper { return watchedTransport{w, next} })
	tare, err := applier.New(t.Context(), applier.Options{
		Config: &w.config, Kube: access, Namespace: namespace, Store: w.store, Clock: &w.clock, Log: quiet, Metrics: w.metrics,
	})
	w.must(err)
	w.run(tare.Run)
	testenv.Eventually(t, "the applier to be ready", func() bool { return tare.Ready(t.Context()) == nil })
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) run(f func(context.Context) error) {
	ended := make(chan error, 1)
	go func() { ended <- f(w.t.Context()) }()
	w.t.Cleanup(func() {
		if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
			w.t.Error(err)
		}
	})
}

// watchedTransport notes the applier's writes. Events are left out: they are sent later, and only about other writes.
type watchedTransport struct {
	*world
	next http.RoundTripper
}

func (t watchedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/events") {
		t.mu.Lock()
		t.writes = append(t.writes, r.Method+" "+r.URL.Path)
		t.mu.Unlock()
	}
	return t.next.RoundTrip(r)
}

func (w *world) written() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.writes)
}

func (w *world) deploy(workload sim.Workload) {
	w.workloads[workload.Name] = workload
	w.must(sim.Deploy(w.t.Context(), w.kube.Client, []sim.Workload{workload}))
}

func (w *world) pods(options ...client.ListOption) []corev1.Pod {
	var pods corev1.PodList
	w.must(w.kube.Client.List(w.t.Context(), &pods, append(options, client.InNamespace("shop"))...))
	return pods.Items
}

func (w *world) nodes() []corev1.Node {
	var nodes corev1.NodeList
	w.must(w.kube.Client.List(w.t.Context(), &nodes))
	return nodes.Items
}

// collect stores what the collector would: the inventory, and the usage of the present pods up to a time.
func (w *world) collect(from, to time.Time) {
	inventory, batch := model.Inventory{At: to}, model.Batch{After: w.collected, Span: model.Span{From: from, To: to}}
	load := map[string]float64{}
	for _, object := range w.pods() {
		workload := w.workloads[object.Labels[sim.WorkloadLabel]]
		owners := []model.Ref{{Kind: "ReplicaSet", Name: object.OwnerReferences[0].Name}, {Kind: "Deployment", Name: workload.Name}}
		pod := kube.Pod(&object, owners, model.Keys())
		series := model.Series{SeriesKey: model.SeriesKey{Namespace: pod.Namespace, Pod: pod.Name, Container: pod.Containers[0].Name}, Lineage: pod.Lineage()}
		var used sim.Sample
		for i := range batch.Span.Minutes() {
			used, _ = workload.Usage(batch.Span.Minute(i), 0)
			series.Samples = append(series.Samples, model.Sample{CPU: model.Microcores(used.Cores), Memory: model.Amount(used.Bytes)})
		}
		load[pod.Node] += used.Cores
		inventory.Pods, batch.Series = append(inventory.Pods, pod), append(batch.Series, series)
	}
	for _, node := range w.nodes() {
		inventory.Nodes = append(inventory.Nodes, kube.Node(&node, model.Keys()))
		batch.Nodes = append(batch.Nodes, model.NodeSample{Node: node.Name, Minute: to, Load1: new(load[node.Name])})
	}
	w.must(w.store.WriteInventory(w.t.Context(), inventory))
	w.must(w.store.Write(w.t.Context(), batch))
	w.collected = to
}

// advance lets time pass, runs the recommender, and waits until the cluster has taken that in.
func (w *world) advance(to time.Time) {
	w.collect(w.collected, to)
	resizes := testenv.Sum(w.t, ctrlmetrics.Registry, passesMetric, "resize")
	// The clock goes first. An eviction under the new plan at the old time would leave room for a second in this step.
	w.clock.Set(to)
	w.must(recommender.New(w.store, &w.config, &w.clock, slog.New(slog.DiscardHandler), nil).Once(w.t.Context(), to))
	nodes := float64(len(w.nodes()))
	testenv.Eventually(w.t, "the applier to work through the plan", func() bool {
		return testenv.Sum(w.t, w.metrics, "tare_applier_plan_timestamp_seconds", "") == float64(to.Unix()) &&
			testenv.Sum(w.t, ctrlmetrics.Registry, passesMetric, "resize") >= resizes+nodes
	})
	w.awaitCalm()
}

// awaitCalm waits until every pod runs, and the applier has made several passes without a write.
func (w *world) awaitCalm() {
	writes, passes := -1, 0.0
	testenv.Eventually(w.t, "every pod to run, and the writes to end", func() bool {
		now := testenv.Sum(w.t, ctrlmetrics.Registry, passesMetric, "evict")
		// A resize is noted when it is sent, and its reply can take longer than the passes.
		resizing := testenv.Sum(w.t, ctrlmetrics.Registry, "controller_runtime_active_workers", "resize") > 0
		if n := len(w.written()); n != writes || resizing || !w.allRunning() {
			writes, passes = n, now
		}
		return now > passes+8
	})
}

func (w *world) allRunning() bool {
	missing := 0
	for _, workload := range w.workloads {
		missing += int(workload.Replicas)
	}
	for _, pod := range w.pods() {
		if missing--; pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil || pod.Status.ObservedGeneration != pod.Generation {
			return false
		}
	}
	return missing == 0
}

const passesMetric = "controller_runtime_reconcile_total"
