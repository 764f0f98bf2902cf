package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/test/checkout"
)

// ReleaseNamespace enforces the restricted Pod Security Standard.
const ReleaseNamespace = "tare-system"

// unplaced keeps the chart's pods off the nodes, where no image could be pulled. The agent's token needs a node.
const unplaced = `{image: {pullPolicy: Never}, pods: {nodeSelector: {testenv.tare.sh/node: none}}}`

// Chart returns the chart's folder.
func Chart() string { return checkout.Path("deploy", "chart", "tare") }

// StartHelm runs helm with none of the developer's own clusters or settings.
func StartHelm(t testing.TB, args ...string) *Process {
	t.Helper()
	program := checkout.Path(".tools", "helm", "bin", "helm")
	if _, err := os.Stat(program); err != nil {
		t.Fatalf("helm is missing, run make tools: %v", err)
	}
	checkout.Depend()
	return startProcess(t, exec.Command(program, args...))
}

// Release is the chart on a full cluster. Its controllers make the pods, and the test runs their containers.
type Release struct {
	kube *Kube
	// earlier holds the pods from before the latest upgrade.
	earlier map[types.UID]bool
}

// NewRelease makes the namespace. Nothing is installed until Apply.
func NewRelease(t testing.TB, k *Kube) *Release {
	t.Helper()
	must(t, k.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: ReleaseNamespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}))
	return &Release{kube: k, earlier: map[types.UID]bool{}}
}

// UseDatabase puts a URL into a Secret, and returns the values that make it the release's external database.
func (r *Release) UseDatabase(t testing.TB, url string) string {
	t.Helper()
	must(t, r.kube.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: ReleaseNamespace, Name: "postgres"}, StringData: map[string]string{"url": url},
	}))
	return `database: {urlSecret: {name: postgres}}`
}

// Helm starts a helm command in the release's cluster and namespace.
func (r *Release) Helm(t testing.TB, args ...string) *Process {
	t.Helper()
	return StartHelm(t, append(args, "--kubeconfig", r.kube.Kubeconfig, "--namespace", ReleaseNamespace, "--qps", "1000")...)
}

// Apply installs or upgrades with just these YAML values, of which the later win.
func (r *Release) Apply(t testing.TB, values ...string) {
	t.Helper()
	for _, pod := range r.pods(t, nil) {
		r.earlier[pod.UID] = true
	}
	// The API server validates every object itself, and fetching its schema is most of Helm's time.
	args := []string{"upgrade", "--install", "--disable-openapi-validation", "tare", Chart()}
	for _, text := range append([]string{unplaced}, values...) {
		path := filepath.Join(t.TempDir(), "values.yaml")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		args = append(args, "--values", path)
	}
	if helm := r.Helm(t, args...); helm.Wait() != 0 {
		t.Fatalf("helm upgrade --install: %s", helm.Stderr())
	}
}

// Pod waits for a pod of a component that was made since the latest Apply, on the given node or on none.
func (r *Release) Pod(t testing.TB, component, node string) *corev1.Pod {
	t.Helper()
	var pods []corev1.Pod
	Eventually(t, "a pod of the "+component+" to be admitted", func() bool {
		pods = slices.DeleteFunc(r.pods(t, client.MatchingLabels{"app.kubernetes.io/component": component}), func(pod corev1.Pod) bool {
			return r.earlier[pod.UID] || pod.DeletionTimestamp != nil || pod.Spec.NodeName != node
		})
		return len(pods) > 0
	})
	return &pods[0]
}

func (r *Release) pods(t testing.TB, labels client.MatchingLabels) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	must(t, r.kube.Client.List(t.Context(), &pods, labels))
	return pods.Items
}
