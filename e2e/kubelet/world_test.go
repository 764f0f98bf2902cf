//go:build kubelet

// Package kubelet_test runs the tare binary against a real kubelet, and reads the result from the kernel.
// It needs root and scripts/isolate.sh: run make test-e2e.
package kubelet_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/testenv"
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
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{database: testenv.PlainDatabase(t)}
	w.kube, w.prom = testenv.RealCluster(t)
	w.history = watchPods(t, w.kube)
	testenv.Tare(t, "migrate", "--database-url", w.database)
	must(t, w.kube.Client.Create(t.Context(), &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{model.KeyMode: string(model.ModeApply)}},
	}))
	return w
}

// start runs a command that includes the applier. With these windows, two samples a minute apart justify any size.
func (w *world) start(t *testing.T, command string, flags ...string) *testenv.Process {
	t.Helper()
	// Nothing else is in this network namespace, so a fixed port is free.
	const webhook = "127.0.0.1:9443"
	p := testenv.StartTare(t, append([]string{
		command, "--kubeconfig", w.kube.Kubeconfig, "--database-url", w.database, "--listen", "127.0.0.1:0",
		"--webhook-listen", webhook, "--webhook-url", "https://" + webhook, "--poll-interval", "500ms",
		"--min-history", "2m", "--limit-history", "2m", "--min-samples", "2", "--cpu-base-window", "2m", "--memory-base-window", "2m",
		"--startup-grace", "5s", "--image-evidence", "1m", "--canary-soak", "15s", "--canary-step-percent", "100",
	}, flags...)...)
	testenv.Eventually(t, "Tare to be ready", func() bool {
		if p.Ended() {
			t.Fatalf("tare %s ended with status %d", command, p.Wait())
		}
		code, _ := p.Get(t, "/readyz")
		return code == http.StatusOK
	})
	return p
}

// run starts the whole of Tare, once there is a first minute to collect: it takes a Prometheus without one for a mistake.
func (w *world) run(t *testing.T) {
	t.Helper()
	const settle, window = 5 * time.Second, "30s"
	testenv.Patiently(t, "Prometheus to have a minute of usage", func() bool {
		_, reply := testenv.Get(t, w.prom.URL+"/api/v1/query?"+url.Values{
			"query": {`rate(container_cpu_usage_seconds_total{container="` + containerName + `"}[` + window + `])`},
			"time":  {time.Now().Add(-settle).Truncate(time.Minute).Format(time.RFC3339)},
		}.Encode())
		return strings.Contains(reply, `"value"`)
	})
	w.start(t, "run", "--prometheus-url", w.prom.URL, "--backfill", "10m", "--settle-delay", settle.String(), "--rate-window", window, "--schedule", "@every 5s")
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
