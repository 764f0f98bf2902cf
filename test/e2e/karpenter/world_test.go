//go:build karpenter

package karpenter_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tare-k8s/tare/applier"
	"github.com/tare-k8s/tare/collector"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/recommender"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	testenv.Main(m)
}

const history = 8 * 24 * time.Hour

// world is Karpenter, a control plane, Prometheus, PostgreSQL and all of Tare, which runs in this process for its clock.
// The kubelets and the usage are simulated. Karpenter and Kubernetes keep real time.
type world struct {
	t         *testing.T
	kube      *testenv.Kube
	karpenter *testenv.Karpenter
	kubelets  *sim.Kubelets
	exporter  *sim.Exporter
	database  string
	store     *store.Store

	config      config.Config
	clock       testenv.SteppedClock
	metrics     *prometheus.Registry
	collector   *collector.Collector
	recommender *recommender.Recommender
	// writes counts the applier's, without its Events.
	writes atomic.Int64
	// seen holds every node that the cluster has had.
	seen map[string]bool
}

// newWorld has Karpenter bring the nodes for the shop as it is declared, and gives that a history up to start.
func newWorld(t *testing.T, start time.Time, evict bool) *world {
	w := &world{t: t, kube: testenv.FullCluster(t), config: config.Default(), metrics: prometheus.NewRegistry(), seen: map[string]bool{}}
	w.karpenter = testenv.StartKarpenter(t, w.kube, nodeClass, nodePool)
	var err error
	w.kubelets, err = sim.NewKubelets(t.Context(), w.kube.Config, nil)
	w.must(err)
	w.clock.Set(start.Add(-history))
	w.kubelets.Backdate(w.clock.Now())
	w.run(w.kubelets.RunAdopting)
	w.must(sim.Deploy(t.Context(), w.kube.Client, shop))
	w.must(w.kube.Client.Create(t.Context(), oneWebAtATime()))

	prom := testenv.Prometheus(t)
	w.exporter = sim.NewExporter(shop, prom)
	// The webhook's certificate dates from Tare's start. The API server refuses one from its future.
	w.startTare(prom.URL, evict)
	t.Cleanup(w.explainFailure)
	w.awaitCalm()
	w.use(start)
	return w
}

// startTare has the default settings, but for the mode and how often the applier looks for a plan.
func (w *world) startTare(prometheusURL string, evict bool) {
	t, quiet, address := w.t, slog.New(slog.DiscardHandler), testenv.FreeAddress(w.t)
	cfg, a := &w.config, &w.config.Applier
	cfg.Prometheus.URL, cfg.Sizing.Mode, cfg.Sizing.Evict = prometheusURL, model.ModeApply, evict
	a.LeaderElect, a.PollInterval, a.Webhook.Listen, a.Webhook.URL = false, 50*time.Millisecond, address, "https://"+address

	w.database = testenv.Database(t)
	testenv.AdvanceDatabaseClock(t, w.database)
	s, err := store.Open(t.Context(), w.database, "c", quiet)
	w.must(err)
	t.Cleanup(s.Close)
	w.must(s.Migrate(t.Context()))
	w.store = s
	w.recommender = recommender.New(s, cfg, &w.clock, quiet, nil)
	w.collector, err = collector.New(collector.Options{
		Prometheus: cfg.Prometheus, Collector: cfg.Collector, Kube: w.kube.Config, Sink: s, Clock: &w.clock, Log: quiet,
	})
	w.must(err)

	// The applier has the chart's account, and any refusal fails the test.
	release := testenv.NewRelease(t, w.kube)
	release.Apply(t, release.UseDatabase(t, w.database),
		fmt.Sprintf(`{prometheus: {url: %q}, sizing: {apply: true}, eviction: {enabled: %t}}`, prometheusURL, evict))
	access, own, err := kube.Config(w.kube.PodProxy(t, release.Pod(t, "applier", "")).Kubeconfig, "")
	w.must(err)
	access.QPS, access.Burst = w.kube.Config.QPS, w.kube.Config.Burst
	access.Wrap(func(next http.RoundTripper) http.RoundTripper { return countingTransport{&w.writes, next} })
	tare, err := applier.New(t.Context(), applier.Options{Config: cfg, Kube: access, Namespace: own, Store: s, Clock: &w.clock, Log: quiet, Metrics: w.metrics})
	w.must(err)
	w.run(tare.Run)
	// A webhook that the API server can't call is ignored, so being ready isn't enough.
	testenv.Eventually(t, "the API server to call the webhook", func() bool {
		w.must(w.kube.Client.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "probe"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "simulated.invalid/app"}}},
		}, client.DryRunAll))
		return tare.Ready(t.Context()) == nil && testenv.Sum(t, w.metrics, "tare_applier_admissions_total", "") > 0
	})
}

type countingTransport struct {
	writes *atomic.Int64
	next   http.RoundTripper
}

func (c countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/events") {
		c.writes.Add(1)
	}
	return c.next.RoundTrip(r)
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

// use lets the pods of now run until a time, and has Prometheus scrape them.
func (w *world) use(to time.Time) *sim.Snapshot {
	snapshot, err := sim.TakeSnapshot(w.t.Context(), w.kube.Client)
	w.must(err)
	w.must(w.exporter.History(w.t.Context(), snapshot, w.clock.Now().Add(time.Minute), to))
	w.clock.Set(to)
	return snapshot
}

// until goes on in steps. In each, no pod may be starved; and then Tare collects, recommends and applies.
func (w *world) until(end time.Time, step time.Duration) {
	w.t.Helper()
	for from := w.clock.Now(); from.Before(end); from = w.clock.Now() {
		to := from.Add(step)
		w.expectNoneStarved(w.use(to), from, to)
		w.kubelets.Backdate(to)
		resizes := w.passes("resize")
		w.must(w.collector.Once(w.t.Context(), to))
		w.must(w.recommender.Once(w.t.Context(), to))
		testenv.Eventually(w.t, "the applier to work through the plan", func() bool {
			return testenv.Sum(w.t, w.metrics, "tare_applier_plan_timestamp_seconds", "") == float64(to.Unix()) &&
				w.passes("resize") >= resizes+float64(len(w.nodes()))
		})
		w.awaitCalm()
	}
}

func (w *world) passes(controller string) float64 {
	return testenv.Sum(w.t, ctrlmetrics.Registry, "controller_runtime_reconcile_total", controller)
}

// awaitCalm waits until every pod runs on a node that stays, and the applier has polled several times without a write.
func (w *world) awaitCalm() {
	w.t.Helper()
	// The taint's controller polls even while it is switched off.
	poller := map[bool]string{false: "taint", true: "evict"}[w.config.Sizing.Evict]
	writes, passes := int64(-1), 0.0
	testenv.Patiently(w.t, "every pod to run, and the writes to end", func() bool {
		now := w.passes(poller)
		resizing := testenv.Sum(w.t, ctrlmetrics.Registry, "controller_runtime_active_workers", "resize") > 0
		if n := w.writes.Load(); n != writes || resizing || !w.allRunning() {
			writes, passes = n, now
		}
		return now >= passes+3
	})
}

// count counts Tare's actions that meet a condition.
func (w *world) count(condition string) int {
	return testenv.Query[int](w.t, w.database, `SELECT count(*) FROM tare.actions WHERE `+condition)
}

// explainFailure sums up what Tare did and declined to do.
func (w *world) explainFailure() {
	if w.t.Failed() {
		w.t.Log(testenv.Query[string](w.t, w.database, `SELECT coalesce(string_agg(line, E'\n' ORDER BY first), '') FROM (
			SELECT min(at) AS first, concat_ws(' ', min(at)::time, max(at)::time, count(*), workload, action, outcome, code, max(reason)) AS line
			FROM tare.actions GROUP BY workload, action, outcome, code) kinds`))
	}
}
