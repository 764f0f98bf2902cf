//go:build kubelet

// Package kubelet_test runs the tare binary against a real kubelet, and reads the result from the kernel.
// It needs root and scripts/isolate.sh: run make test-e2e.
package kubelet_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	namespace = "shop"
	mib       = 1 << 20
)

// world is a one-node cluster with a namespace in apply mode, and the services that Tare needs.
type world struct {
	kube     *testenv.Kube
	prom     *testenv.Prom
	database string
	history  *history
	release  *testenv.Release
	// values are those of every install.
	values []string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{database: testenv.PlainDatabase(t)}
	w.kube, w.prom = testenv.RealCluster(t)
	w.history = watchPods(t, w.kube)
	w.release = testenv.NewRelease(t, w.kube)
	w.values = []string{quick, w.release.UseDatabase(t, w.database), fmt.Sprintf(`prometheus: {url: %q}`, w.prom.URL)}
	testenv.Tare(t, "migrate", "--database-url", w.database)
	must(t, w.kube.Client.Create(t.Context(), &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{model.KeyMode: string(model.ModeApply)}},
	}))
	return w
}

// With these windows, two samples a minute apart justify any size. The least quota is below the
// default, since other work on the machine may leave two pods a fraction of a core.
const quick = `
recommender: {schedule: "@every 5s"}
config:
  collector: {backfill: 10m, settleDelay: 5s, rateWindow: 30s}
  sizing: {tightenLimits: true, minHistory: 2m, limitHistory: 2m, minSamples: 2, cpuBaseWindow: 2m, memoryBaseWindow: 2m, startupGrace: 5s, imageEvidence: 1m}
  applier: {pollInterval: 500ms, canary: {soak: 15s, stepPercent: 100}}
  agent: {cpu: {source: none}, suppression: {interval: 500ms, minMillicores: 10}}
`

// install installs or upgrades the chart, with just the given features.
func (w *world) install(t *testing.T, features string) {
	t.Helper()
	w.release.Apply(t, append([]string{features}, w.values...)...)
}

// start runs one of the chart's components, with its arguments and under its account.
func (w *world) start(t *testing.T, component string) testenv.Container {
	t.Helper()
	// Nothing else is in this network namespace, so a fixed port is free.
	c := w.release.Start(t, w.release.Pod(t, component, ""), testenv.Remap{Addresses: testenv.WebhookAt("127.0.0.1:9443")})
	c.AwaitReady(t)
	return c
}

// run starts the whole of Tare, once there is a first minute to collect: it takes a Prometheus without one for a mistake.
func (w *world) run(t *testing.T) {
	t.Helper()
	// As in quick.
	const settle, window = 5 * time.Second, "30s"
	testenv.Patiently(t, "Prometheus to have a minute of usage", func() bool {
		_, reply := testenv.Get(t, w.prom.URL+"/api/v1/query?"+url.Values{
			"query": {`rate(container_cpu_usage_seconds_total{container="` + containerName + `"}[` + window + `])`},
			"time":  {time.Now().Add(-settle).Truncate(time.Minute).Format(time.RFC3339)},
		}.Encode())
		return strings.Contains(reply, `"value"`)
	})
	for _, component := range []string{"collector", "recommender", "applier"} {
		w.start(t, component)
	}
}

// runs counts the recommender's runs that have ended.
func (w *world) runs(t *testing.T) int {
	t.Helper()
	return testenv.Query[int](t, w.database, `SELECT count(*) FROM tare.runs WHERE finished_at IS NOT NULL`)
}

// awaitRecord waits for a change to a pod to show in tare.actions, and as an Event.
func (w *world) awaitRecord(t *testing.T, pod *corev1.Pod, action, event string) {
	t.Helper()
	testenv.Eventually(t, "a row for "+action, func() bool {
		return testenv.Query[bool](t, w.database, fmt.Sprintf(
			`SELECT count(*) > 0 FROM tare.actions WHERE pod = '%s' AND action = '%s' AND outcome = 'applied' AND before <> after`, pod.Name, action))
	})
	testenv.Eventually(t, "the Event "+event, func() bool {
		return slices.ContainsFunc(w.events(t), func(e corev1.Event) bool { return e.InvolvedObject.UID == pod.UID && e.Reason == event })
	})
}

func (w *world) events(t *testing.T) []corev1.Event {
	t.Helper()
	var list corev1.EventList
	must(t, w.kube.Client.List(t.Context(), &list, client.InNamespace(namespace)))
	return list.Items
}

// step runs a subtest, and logs what Tare did and what the pods have if it fails.
func (w *world) step(t *testing.T, name string, check func(*testing.T)) bool {
	t.Helper()
	if t.Run(name, check) {
		return true
	}
	t.Log(testenv.Query[string](t, w.database,
		`SELECT coalesce(string_agg(concat_ws(' ', at::time(0), pod, action, outcome, code, reason, after), E'\n' ORDER BY id), '') FROM tare.actions`))
	for _, pod := range w.pods(t) {
		cgroup, _ := testenv.ReadCgroup(&pod)
		t.Logf("%s: spec %+v, cgroup %+v\n%v\n%v", pod.Name, testenv.CgroupFor(spec(&pod)), cgroup, status(&pod), pod.Status.Conditions)
	}
	return false
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
