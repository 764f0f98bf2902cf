// Package hpa_test runs Tare beside the real HPA controller.
package hpa_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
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

const (
	namespace    = "shop"
	sidecarCores = 0.02
	history      = 26 * time.Hour
)

// world is a control plane, Prometheus, PostgreSQL and all of Tare, in real time. The kubelets and the usage are simulated.
type world struct {
	t        *testing.T
	kube     *testenv.Kube
	database string
	load     load

	config      config.Config
	metrics     *prometheus.Registry
	collector   *collector.Collector
	recommender *recommender.Recommender
	prometheus  string

	mu     sync.Mutex
	writes []string
}

// newWorld gives the workloads a history in which they used what they do at first. The HPA controller hurries, and so does the canary.
func newWorld(t *testing.T, workloads []sim.Workload) *world {
	const hpa = "--horizontal-pod-autoscaler-"
	w := &world{t: t, config: config.Default(), metrics: prometheus.NewRegistry(), database: testenv.Database(t)}
	w.kube = testenv.FullCluster(t, hpa+"sync-period=500ms", hpa+"downscale-stabilization=1s", hpa+"cpu-initialization-period=0", hpa+"initial-readiness-delay=0")
	kubelets, err := sim.NewKubelets(t.Context(), w.kube.Config, []sim.Node{{Name: "n", Allocatable: sim.Resources("64", "256Gi")}})
	w.must(err)
	kubelets.Backdate(time.Now().Add(-history))
	w.run(kubelets.Run)
	for _, workload := range workloads {
		used, _ := workload.Usage(time.Now(), 0)
		w.load.Store(workload.Name, used.Cores*float64(workload.Replicas))
	}
	w.serveMetrics()
	w.must(sim.Deploy(t.Context(), w.kube.Client, workloads))
	for _, workload := range workloads {
		testenv.Eventually(t, "the HPA controller to read metrics", func() bool { return w.utilisation(workload.Name) > 0 })
	}

	prom := testenv.Prometheus(t)
	snapshot, err := sim.TakeSnapshot(t.Context(), w.kube.Client)
	w.must(err)
	w.must(sim.NewExporter(workloads, prom).History(t.Context(), snapshot, time.Now().Add(-history), time.Now()))
	w.startTare(prom.URL)
	t.Cleanup(w.explainFailure)
	return w
}

func (w *world) startTare(prometheusURL string) {
	t, quiet, address := w.t, slog.New(slog.DiscardHandler), testenv.FreeAddress(w.t)
	cfg, a := &w.config, &w.config.Applier
	w.prometheus, cfg.Prometheus.URL, cfg.Collector.Backfill, cfg.Sizing.Mode = prometheusURL, prometheusURL, history, model.ModeApply
	a.LeaderElect, a.PollInterval, a.Webhook.Listen, a.Webhook.URL = false, 50*time.Millisecond, address, "https://"+address
	a.DecoupleHPAs, a.Canary.Soak, a.Canary.PerMinute = true, 600*time.Millisecond, 6000

	s, err := store.Open(t.Context(), w.database, "c", quiet)
	w.must(err)
	t.Cleanup(s.Close)
	w.must(s.Migrate(t.Context()))
	w.recommender = recommender.New(s, cfg, clock.RealClock{}, quiet, nil)
	w.collector, err = collector.New(collector.Options{Prometheus: cfg.Prometheus, Collector: cfg.Collector, Kube: w.kube.Config, Sink: s, Log: quiet})
	w.must(err)

	// The applier has the chart's account, and any refusal fails the test.
	release := testenv.NewRelease(t, w.kube)
	release.Apply(t, release.UseDatabase(t, w.database),
		fmt.Sprintf(`{prometheus: {url: %q}, sizing: {apply: true}, hpaDecoupling: {enabled: true}}`, prometheusURL))
	access, own, err := kube.Config(w.kube.PodProxy(t, release.Pod(t, "applier", "")).Kubeconfig, "")
	w.must(err)
	access.QPS, access.Burst = w.kube.Config.QPS, w.kube.Config.Burst
	access.Wrap(func(next http.RoundTripper) http.RoundTripper { return watchedTransport{w, next} })
	tare, err := applier.New(t.Context(), applier.Options{Config: cfg, Kube: access, Namespace: own, Store: s, Clock: clock.RealClock{}, Log: quiet, Metrics: w.metrics})
	w.must(err)
	w.run(tare.Run)
	testenv.Eventually(t, "the API server to call the webhook", func() bool {
		w.must(w.kube.Client.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "probe"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "simulated.invalid/app"}}},
		}, client.DryRunAll))
		return tare.Ready(t.Context()) == nil && testenv.Sum(t, w.metrics, "tare_applier_admissions_total", "") > 0
	})
}

// watchedTransport notes the applier's writes that go through.
type watchedTransport struct {
	*world
	next http.RoundTripper
}

func (t watchedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := t.next.RoundTrip(r)
	if err == nil && r.Method != http.MethodGet && reply.StatusCode == http.StatusOK {
		t.mu.Lock()
		t.writes = append(t.writes, r.URL.Path)
		t.mu.Unlock()
	}
	return reply, err
}

// written waits for the resizes under way, since a pod shows its new size before the last write of one.
func (w *world) written(path string) int {
	testenv.Eventually(w.t, "no resize to be under way", func() bool {
		return testenv.Sum(w.t, ctrlmetrics.Registry, "controller_runtime_active_workers", "resize") == 0
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(w.writes), func(write string) bool { return !strings.Contains(write, path) }))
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

// plan collects and recommends, and waits for the applier to have the run.
func (w *world) plan() {
	w.t.Helper()
	w.must(w.collector.Once(w.t.Context(), time.Time{}))
	// Two runs in one second could not be told apart.
	now := time.Now().Truncate(time.Second).Add(time.Second)
	w.must(w.recommender.Once(w.t.Context(), now))
	testenv.Eventually(w.t, "the applier to have the plan", func() bool {
		return testenv.Sum(w.t, w.metrics, "tare_applier_plan_timestamp_seconds", "") == float64(now.Unix())
	})
}

// awaitPasses lets the applier go over the HPAs several times.
func (w *world) awaitPasses() {
	passes := func() float64 {
		return testenv.Sum(w.t, ctrlmetrics.Registry, "controller_runtime_reconcile_total", "decouple")
	}
	before := passes()
	testenv.Eventually(w.t, "the applier to look again", func() bool { return passes() >= before+5 })
}

func key(name string) client.ObjectKey { return client.ObjectKey{Namespace: namespace, Name: name} }

func (w *world) hpa(name string) *autoscalingv2.HorizontalPodAutoscaler {
	var hpa autoscalingv2.HorizontalPodAutoscaler
	w.must(w.kube.Client.Get(w.t.Context(), key(name), &hpa))
	return &hpa
}

// target is as in "cpu at 70%".
func (w *world) target(name string) string { return kube.HPAs(w.hpa(name))[0].Describe() }

func (w *world) awaitTarget(name, want string) {
	w.t.Helper()
	testenv.Eventually(w.t, name+" to target "+want, func() bool { return w.target(name) == want })
}

// utilisation is what the controller last worked out; 0 before that.
func (w *world) utilisation(name string) int32 {
	for _, m := range w.hpa(name).Status.CurrentMetrics {
		if m.Resource != nil && m.Resource.Current.AverageUtilization != nil {
			return *m.Resource.Current.AverageUtilization
		}
	}
	return 0
}

func (w *world) patch(object client.Object, name, patch string) {
	w.t.Helper()
	object.SetNamespace(namespace)
	object.SetName(name)
	w.must(w.kube.Client.Patch(w.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (w *world) pods(name string) []corev1.Pod {
	var pods corev1.PodList
	w.must(w.kube.Client.List(w.t.Context(), &pods, client.InNamespace(namespace), client.MatchingLabels{sim.WorkloadLabel: name}))
	return pods.Items
}

// await waits until a workload has so many pods, whose containers request so much CPU. With 0 replicas, any number will do.
func (w *world) await(name string, replicas int, requests ...model.Millicores) {
	w.t.Helper()
	testenv.Eventually(w.t, fmt.Sprintf("%s to have %d pods of %v", name, replicas, requests), func() bool {
		pods := w.pods(name)
		return (replicas == 0 || len(pods) == replicas) && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
			return pod.Status.Phase != corev1.PodRunning || !slices.EqualFunc(pod.Spec.Containers, requests, func(c corev1.Container, want model.Millicores) bool {
				return kube.Resources(c.Resources.Requests).CPU == want
			})
		})
	})
}

// generation rises with each change of a Deployment's spec, and so of its replicas.
func (w *world) generation(name string) int64 {
	var d appsv1.Deployment
	w.must(w.kube.Client.Get(w.t.Context(), key(name), &d))
	return d.Generation
}

func (w *world) actions(condition string) int {
	return testenv.Query[int](w.t, w.database, `SELECT count(*) FROM tare.actions WHERE `+condition)
}

func (w *world) explainFailure() {
	if w.t.Failed() {
		w.t.Log(testenv.Query[string](w.t, w.database, `SELECT coalesce(string_agg(concat_ws(' ', at::time, workload, pod, container,
			action, outcome, code, reason, after ->> 'cpu_request_millicores'), E'\n' ORDER BY id), '') FROM tare.actions WHERE outcome <> 'clamped'`))
	}
}
