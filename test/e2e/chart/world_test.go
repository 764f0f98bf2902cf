// Package chart_test renders the Helm chart, installs it on a real control plane, and runs
// each of its containers with the arguments, files and account that the chart gave it.
package chart_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	utilruntime.Must(scheduling.AddToScheme(scheme.Scheme))
	testenv.Main(m)
}

const (
	own, shop = testenv.ReleaseNamespace, "shop"
	// Of two equal nodes, the second by name goes to eco.
	fullNode, ecoNode = "power-a", "power-b"
	busyNode          = "busy"
	mib               = 1 << 20
	token             = "reads-prometheus"
)

// quick shortens the waits, and leaves out TimescaleDB, which conda-forge lacks.
const quick = `
database: {bundled: {settings: {shared_preload_libraries: "", fsync: "off"}}}
config:
  collector: {backfill: 3h}
  sizing: {minHistory: 1h}
  applier: {pollInterval: 100ms, canary: {soak: 0s, stepPercent: 100}}
  power: {guard: 1s}
  agent: {interval: 500ms, suppression: {interval: 500ms}}
`

type world struct {
	kube    *testenv.Kube
	release *testenv.Release
	// values are those of every step.
	values []string
	// addresses turns those of the cluster into loopback.
	addresses []string
	// database is the address of the bundled one, and volume and host are its root and the agent's.
	database, volume, host string
}

func newWorld(t *testing.T) *world {
	w := &world{kube: testenv.FullCluster(t), database: testenv.FreeAddress(t), volume: testenv.ContainerRoot(t), host: newHost(t)}
	w.release = testenv.NewRelease(t, w.kube)
	prom := testenv.Prometheus(t)
	w.simulate(t, prom)
	w.create(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: own, Name: "prometheus"}, StringData: map[string]string{"token": token}})
	w.values = []string{quick, fmt.Sprintf(`prometheus: {url: %q, bearerTokenSecret: {name: prometheus}}`, guarded(t, prom.URL))}

	extender := testenv.FreeAddress(t)
	_, port, _ := strings.Cut(w.database, ":")
	w.addresses = append(testenv.WebhookAt(testenv.FreeAddress(t)),
		"tare-database:5432", w.database, "PGPORT=5432", "PGPORT="+port, "listen_addresses=*", "listen_addresses=127.0.0.1",
		"tare-extender."+own+".svc:9876", extender, "listen=:9876", "listen="+extender, "--secure-port=10259", "--secure-port=0",
	)
	return w
}

// simulate leaves web oversized on a calm node, and two pods of crunch that need more than their node has.
func (w *world) simulate(t *testing.T, prom *testenv.Prom) {
	worker := func(name string) sim.Node {
		return sim.Node{
			Name: name, Allocatable: sim.Resources("8", "16Gi"), Labels: map[string]string{"node-role.kubernetes.io/worker": ""},
			Taints: []corev1.Taint{{Key: "not-yet", Effect: corev1.TaintEffectNoSchedule}},
		}
	}
	workload := func(name string, replicas int32, cpu, memory string, cores float64) sim.Workload {
		return sim.Workload{
			Namespace: shop, Name: name, Replicas: replicas, Usage: sim.Constant(cores, 300*mib),
			Resources: corev1.ResourceRequirements{Requests: sim.Resources(cpu, memory)}, Annotations: map[string]string{model.KeyMode: "apply"},
		}
	}
	simulation, err := sim.Start(t.Context(), w.kube, prom, sim.Options{
		History: 3 * time.Hour,
		Nodes: []sim.Node{
			{Name: busyNode, Allocatable: sim.Resources("4", "2Gi")}, {Name: "calm", Allocatable: sim.Resources("1", "16Gi")}, worker(fullNode), worker(ecoNode),
		},
		Workloads: []sim.Workload{workload("crunch", 2, "1200m", "300Mi", 2.2), workload("web", 1, "800m", "4Gi", 0.2)},
	})
	must(t, err)
	t.Cleanup(func() { must(t, simulation.Stop()) })
	for _, name := range []string{fullNode, ecoNode} {
		must(t, w.kube.Client.Patch(t.Context(), w.node(t, name), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"taints":null}}`))))
	}
}

// guarded puts Prometheus behind a bearer token.
func guarded(t *testing.T, prometheus string) string {
	target, err := url.Parse(prometheus)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "no token", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const (
	zone                   = "/host/sys/class/powercap/intel-rapl:0/"
	limitFile              = zone + "constraint_0_power_limit_uw"
	factoryLimit, ecoLimit = "200000000", "120000000"
)

// newHost makes the agent's root, with one RAPL package and no GPU.
func newHost(t *testing.T) string {
	root := testenv.ContainerRoot(t)
	must(t, os.MkdirAll(root+zone, 0o755))
	must(t, os.MkdirAll(root+"/host/proc/sys/kernel/random", 0o755))
	for name, text := range map[string]string{
		zone + "name": "package-0", zone + "enabled": "1", zone + "constraint_0_name": "long_term", zone + "constraint_0_max_power_uw": factoryLimit,
		limitFile: factoryLimit, "/host/proc/cpuinfo": "processor\t: 0\n", "/host/proc/sys/kernel/random/boot_id": "first",
	} {
		must(t, os.WriteFile(root+name, []byte(text+"\n"), 0o644))
	}
	return root
}

func (w *world) limit(t *testing.T) string {
	text, err := os.ReadFile(filepath.Join(w.host, limitFile))
	must(t, err)
	return strings.TrimSpace(string(text))
}

// upgrade switches on just the given features.
func (w *world) upgrade(t *testing.T, features string) {
	w.release.Apply(t, append([]string{features, `recommender: {kind: CronJob}`}, w.values...)...)
}

func (w *world) start(t *testing.T, component string) testenv.Container {
	remap, node := testenv.Remap{Addresses: w.addresses}, ""
	switch component {
	case "agent":
		remap.Root, node = w.host, ecoNode
	case "database":
		remap.Root = w.volume
	}
	return w.release.Start(t, w.release.Pod(t, component, node), remap)
}

// plan does what `kubectl create job --from` does, and runs the pod.
func (w *world) plan(t *testing.T) {
	var cron batchv1.CronJob
	must(t, w.kube.Client.Get(t.Context(), client.ObjectKey{Namespace: own, Name: "tare-recommender"}, &cron))
	w.create(t, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: own, GenerateName: "plan-"}, Spec: cron.Spec.JobTemplate.Spec})
	w.start(t, "recommender").Succeeds(t)
}

// login is the URL with which a user, whose password is in a Secret, reaches the bundled database.
func (w *world) login(t *testing.T, user, secret string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/tare?sslmode=disable", user, w.release.Secret(t, secret, "password"), w.database)
}

// awaitRows waits for a dashboard's login to see a row.
func (w *world) awaitRows(t *testing.T, from string) {
	t.Helper()
	database := w.login(t, "grafana", "tare-grafana")
	testenv.Eventually(t, "a row in "+from, func() bool { return testenv.Query[bool](t, database, "SELECT count(*) > 0 FROM "+from) })
}

func (w *world) create(t *testing.T, object client.Object) {
	t.Helper()
	must(t, w.kube.Client.Create(t.Context(), object))
}

func (w *world) node(t *testing.T, name string) *corev1.Node {
	var node corev1.Node
	must(t, w.kube.Client.Get(t.Context(), client.ObjectKey{Name: name}, &node))
	return &node
}

func (w *world) pods(t *testing.T, workload string) []corev1.Pod {
	var pods corev1.PodList
	must(t, w.kube.Client.List(t.Context(), &pods, client.InNamespace(shop), client.MatchingLabels{sim.WorkloadLabel: workload}))
	return pods.Items
}

func newPod(workload, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: shop, GenerateName: workload + "-", Labels: map[string]string{sim.WorkloadLabel: workload}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
