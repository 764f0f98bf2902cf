package applier_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tare-k8s/tare/applier"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	testenv.Main(m)
}

const (
	mi = model.MiB
	gi = model.GiB
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func requests(cpu model.Millicores, memory model.Bytes) model.Size {
	return model.Size{Requests: model.Resources{CPU: cpu, Memory: memory}}
}

func limited(s model.Size, cpu model.Millicores, memory model.Bytes) model.Size {
	s.Limits = model.Resources{CPU: cpu, Memory: memory}
	return s
}

// harness is a namespace in apply mode, a simulated node and a database, all of
// one test's own, on the API server that the package shares.
type harness struct {
	t        *testing.T
	kube     *testenv.Kube
	name     string
	database string
	store    *store.Store
	config   config.Config
	clock    skippingClock
	kubelets *sim.Kubelets
	// stopKubelets leaves pod statuses to the test.
	stopKubelets func()
	// metrics, if set, takes those of the next applier.
	metrics prometheus.Registerer
	// running holds the appliers that have been started and not stopped, with their settings.
	running map[*applier.Applier]*config.Config

	mu     sync.Mutex
	writes []string
}

var harnesses atomic.Int32

func newHarness(t *testing.T) *harness {
	h := &harness{t: t, kube: testenv.Cluster(t), name: fmt.Sprint("t", harnesses.Add(1)), database: testenv.Database(t), config: config.Default()}
	h.config.Applier.LeaderElect, h.config.Applier.PollInterval = false, 20*time.Millisecond
	h.config.Applier.Canary = config.Canary{StepPercent: 100, PerMinute: 6000, Hold: time.Hour}
	// With limits tightened, the applier writes every field that it can.
	h.config.Sizing.TightenLimits = true
	h.running = map[*applier.Applier]*config.Config{}
	var err error
	h.store, err = store.Open(t.Context(), h.database, "c", slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(h.store.Close)
	must(t, h.store.Migrate(t.Context()))
	h.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: h.name, Labels: map[string]string{model.KeyMode: "apply"}}})
	// The next test's applier sees the whole cluster, and would work on these pods too.
	t.Cleanup(func() {
		h.deletePods(func(namespace string) bool { return strings.HasPrefix(namespace+"-", h.name+"-") })
	})
	h.create(&corev1.ServiceAccount{ObjectMeta: h.meta("default")})
	h.kubelets, err = sim.NewKubelets(t.Context(), h.kube.Config, []sim.Node{{Name: h.name, Allocatable: sim.Resources("4", "16Gi")}})
	must(t, err)
	h.kubelets.Backdate(time.Now().Add(-time.Hour))
	h.stopKubelets = h.background(h.kubelets.Run)
	return h
}

// deletePods empties the chosen namespaces.
func (h *harness) deletePods(chosen func(namespace string) bool) {
	ctx, cleared := context.Background(), map[string]bool{}
	var pods corev1.PodList
	must(h.t, h.kube.Client.List(ctx, &pods))
	for i := range pods.Items {
		if namespace := pods.Items[i].Namespace; chosen(namespace) && !cleared[namespace] {
			cleared[namespace] = true
			must(h.t, h.kube.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(namespace), client.GracePeriodSeconds(0)))
		}
	}
}

// background runs f until the test ends or the returned function is called.
func (h *harness) background(f func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- f(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil && !errors.Is(err, context.Canceled) {
			h.t.Error(err)
		}
	})
	h.t.Cleanup(stop)
	return stop
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// start runs an applier, and notes each write that it makes in the test's namespace or to its node.
func (h *harness) start() (stop func()) {
	access := rest.CopyConfig(h.kube.Config)
	access.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			reply, err := next.RoundTrip(r)
			if _, what, ours := strings.Cut(r.URL.Path+"/", "/"+h.name+"/"); err == nil && ours && r.Method != http.MethodGet && !strings.HasPrefix(what, "leases") {
				h.mu.Lock()
				defer h.mu.Unlock()
				h.writes = append(h.writes, fmt.Sprint(strings.TrimSuffix(what, "/"), " ", reply.StatusCode))
			}
			return reply, err
		})
	})
	cfg := h.config
	a, err := applier.New(h.t.Context(), applier.Options{
		Config: &cfg, Kube: access, Namespace: h.name, Store: h.store, Clock: &h.clock, Log: slog.New(slog.DiscardHandler), Metrics: h.metrics,
	})
	must(h.t, err)
	end := h.background(a.Run)
	testenv.Eventually(h.t, "the applier to be ready", func() bool { return a.Ready(h.t.Context()) == nil })
	h.running[a] = &cfg
	return func() {
		delete(h.running, a)
		end()
	}
}

// written lists the writes whose path and status contain the text.
func (h *harness) written(text string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.writes), func(w string) bool { return !strings.Contains(w, text) })
}

func (h *harness) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: h.name, Name: name}
}

func (h *harness) create(object client.Object) {
	h.t.Helper()
	must(h.t, h.kube.Client.Create(h.t.Context(), object))
}

// podSpec is a pod on the node with one container, "app".
func (h *harness) podSpec(name string, size model.Size, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: h.meta(name), Spec: corev1.PodSpec{NodeName: h.name, Containers: []corev1.Container{{Name: "app", Image: "app:1"}}}}
	kube.SetSize(&pod.Spec.Containers[0], size)
	for _, change := range changes {
		change(pod)
	}
	return pod
}

// pod creates a pod and waits for it to run.
func (h *harness) pod(name string, size model.Size, changes ...func(*corev1.Pod)) {
	h.t.Helper()
	h.create(h.podSpec(name, size, changes...))
	testenv.Eventually(h.t, name+" to run", func() bool { return h.get(name).Status.Phase == corev1.PodRunning })
}

func annotated(key, value string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

func ownedBy(kind, name string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: "owner", Controller: new(true)}}
	}
}

func (h *harness) get(name string) *corev1.Pod {
	h.t.Helper()
	var pod corev1.Pod
	must(h.t, h.kube.Client.Get(h.t.Context(), client.ObjectKey{Namespace: h.name, Name: name}, &pod))
	return &pod
}

func (h *harness) size(name string) model.Size {
	return kube.Size(h.get(name).Spec.Containers[0].Resources)
}

func (h *harness) awaitSize(name string, want model.Size) {
	h.t.Helper()
	testenv.Eventually(h.t, fmt.Sprintf("%s to have %+v", name, want), func() bool { return h.size(name) == want })
}

// plan is a plan for a pod as it is now, with a target for each container.
func (h *harness) plan(name string, targets ...model.Size) model.PodPlan {
	object := h.get(name)
	var owners []model.Ref
	for _, ref := range object.OwnerReferences {
		owners = append(owners, model.Ref{Kind: ref.Kind, Name: ref.Name})
	}
	pod := kube.Pod(object, owners, nil)
	plan := model.PodPlan{Workload: pod.Workload(), Pod: name, UID: pod.UID, Node: h.name, Mode: model.ModeApply, Ranking: model.RankLow}
	for i, c := range pod.Containers {
		plan.Containers = append(plan.Containers, model.ContainerPlan{Name: c.Name, Image: c.Image, Declared: c.Declared, Current: c.Current, Target: targets[i]})
	}
	return plan
}

// publish lets the appliers catch up first, as they have long done when a real run ends.
func (h *harness) publish(pods ...model.PodPlan) {
	h.t.Helper()
	h.awaitCaughtUp()
	h.publishRun(model.Decisions{Pods: pods})
}

func (h *harness) publishRun(d model.Decisions) {
	h.t.Helper()
	if d.At.IsZero() {
		d.At = h.clock.Now()
	}
	if d.Through.IsZero() {
		d.Through = d.At
	}
	if d.Nodes == nil {
		d.Nodes = []model.NodePlan{{Node: h.name, Fits: true}}
	}
	must(h.t, h.store.Recommend(h.t.Context(), store.Run{At: time.Now(), Wait: true}, func(context.Context) (model.Decisions, error) { return d, nil }))
}

// actions lists "type outcome code" for each action about a pod, oldest first.
func (h *harness) actions(pod string) []string {
	ctx := h.t.Context()
	conn, err := pgx.Connect(ctx, h.database)
	must(h.t, err)
	defer func() { _ = conn.Close(ctx) }()
	rows, _ := conn.Query(ctx, `SELECT concat_ws(' ', action, outcome, code) FROM tare.actions WHERE coalesce(pod, '') = $1 ORDER BY id`, pod)
	actions, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(h.t, err)
	return actions
}

func (h *harness) awaitAction(pod, want string) {
	h.t.Helper()
	testenv.Eventually(h.t, pod+" to have the action "+want, func() bool { return slices.Contains(h.actions(pod), want) })
}
