// Package placement_test runs `tare apply` as the extender of a real kube-scheduler, configured from deploy/scheduler.
package placement_test

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/test/testenv"
)

const (
	ownNamespace = "tare-system"
	second       = "tare-scheduler"
)

var ledgerKey = client.ObjectKey{Namespace: ownNamespace, Name: "tare-extender"}

func TestMain(m *testing.M) {
	utilruntime.Must(scheduling.AddToScheme(scheme.Scheme))
	testenv.Main(m)
}

// shared is set up by the first test. The second scheduler runs throughout, and calls address.
var shared struct {
	sync.Once
	address, certs string
	worlds         int
}

// world is one test's namespace and nodes. The tests run one at a time, as the cluster has one extender.
type world struct {
	*testing.T
	kube      *testenv.Kube
	namespace string
	database  string
	// unitOf has the value of each node's unit label.
	unitOf map[string]string
}

func newWorld(t *testing.T) *world {
	kube, err := testenv.SharedFullCluster()
	shared.worlds++
	w := &world{T: t, kube: kube, namespace: fmt.Sprint("world-", shared.worlds), database: testenv.Database(t), unitOf: map[string]string{}}
	w.check(err)
	shared.Do(w.startSecondScheduler)
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}})
	t.Cleanup(w.clear)
	return w
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) create(object client.Object) {
	w.Helper()
	w.check(w.kube.Client.Create(w.Context(), object))
}

// startSecondScheduler does what a kubelet would: it waits for the Secret, and puts it in files.
func (w *world) startSecondScheduler() {
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ownNamespace}})
	shared.address, shared.certs = testenv.FreeAddress(w.T), filepath.Join(filepath.Dir(w.kube.Kubeconfig), second)
	w.check(os.Mkdir(shared.certs, 0o700))
	first := w.start(shared.address, "--power=false")
	var secret corev1.Secret
	w.check(w.kube.Client.Get(w.Context(), ledgerKey, &secret))
	for _, file := range []string{"ca.crt", "tls.crt", "tls.key"} {
		w.check(os.WriteFile(filepath.Join(shared.certs, file), secret.Data[file], 0o600))
	}
	// On a busy machine it could miss a renewal of its Lease, and would then exit.
	_, err := w.kube.StartScheduler(shared.certs, w.example("second-scheduler.yaml", "leaderElect: true", "leaderElect: false"))
	w.check(err)

	// This applier started without the CRD, which it has to find by itself.
	testenv.InstallCRDs(w.T, w.kube)
	late := &world{T: w.T, kube: w.kube, namespace: metav1.NamespaceDefault}
	late.policy("late", scheduling.ResourcePolicySpec{Strategy: scheduling.StrategyRequired, Units: []scheduling.Unit{unit("a", 1, 0)}})
	late.awaitPolicies()
	first.Stop()
}

// example reads a configuration, and changes only where the extender and its files are, and what replace names.
func (w *world) example(file string, replace ...string) []byte {
	text, err := os.ReadFile(filepath.Join("..", "..", "..", "deploy", "scheduler", file))
	w.check(err)
	replace = append(replace, "tare-extender.tare-system.svc:9876", shared.address, "/etc/tare/extender", shared.certs)
	return []byte(strings.NewReplacer(replace...).Replace(string(text)))
}

// start runs an applier, and waits until it is ready. It leads by itself, unless the flags say otherwise.
func (w *world) start(address string, flags ...string) *testenv.Process {
	p := testenv.StartTare(w.T, slices.Concat([]string{
		"apply", "--kubeconfig", w.kube.Kubeconfig, "--database-url", w.database, "--own-namespace", ownNamespace,
		"--listen", "127.0.0.1:0", "--leader-elect=false", "--placement", "--power",
		"--extender-listen", address, "--extender-auth", "mutual-tls",
	}, flags)...)
	testenv.Eventually(w.T, "the applier to be ready", func() bool {
		if p.Ended() {
			w.Fatalf("the applier ended with %d", p.Wait())
		}
		if !strings.Contains(p.Stderr(), "msg=started") {
			return false
		}
		status, _ := p.Get(w.T, "/readyz")
		return status == http.StatusOK
	})
	return p
}

// lead starts the applier that the schedulers call. Its cache has all that was made before.
func (w *world) lead(flags ...string) *testenv.Process {
	p := w.start(shared.address, flags...)
	w.awaitMetric(p, "leading 1")
	return p
}

func (w *world) awaitMetric(p *testenv.Process, line string) {
	w.Helper()
	testenv.Eventually(w.T, "the metric "+line, func() bool {
		_, text := p.Get(w.T, "/metrics")
		return strings.Contains(text, "\ntare_applier_extender_"+line+"\n")
	})
}

// awaitPolicies waits until the extender refuses a node that doesn't exist, which it does only under a policy.
func (w *world) awaitPolicies() {
	probe := w.pod("probe", "nobody")
	probe.UID = "probe"
	testenv.Eventually(w.T, "the extender to have a policy", func() bool {
		return len(w.filter(shared.address, probe, "nowhere")) == 0
	})
}

// caller has the scheduler's certificate, unless given another.
func (w *world) caller(certificates []tls.Certificate) *http.Client {
	if certificates == nil {
		pair, err := tls.LoadX509KeyPair(filepath.Join(shared.certs, "tls.crt"), filepath.Join(shared.certs, "tls.key"))
		w.check(err)
		certificates = []tls.Certificate{pair}
	}
	authority, err := os.ReadFile(filepath.Join(shared.certs, "ca.crt"))
	w.check(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	config := &tls.Config{RootCAs: roots, ServerName: "tare-extender", Certificates: certificates}
	return &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
}

// runs is how often the tests of exactness repeat.
func (w *world) runs() (n int) {
	_, err := fmt.Sscan(cmp.Or(os.Getenv("TARE_TEST_PLACEMENT_RUNS"), "1"), &n)
	w.check(err)
	return n
}
