package testenv

import (
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/test/checkout"
)

// Karpenter is the real one, with its kwok provider. That makes Node objects, and leaves it to a kubelet to run them.
type Karpenter struct{ url string }

// StartKarpenter installs its CRDs and the given manifests, such as a NodePool, and runs it until the cluster ends.
func StartKarpenter(t testing.TB, k *Kube, manifests ...string) *Karpenter {
	t.Helper()
	if os.Getenv("TARE_TEST_ISOLATED") == "" {
		t.Fatal("Karpenter listens on all interfaces, so it runs only under scripts/isolate.sh: use make test-karpenter")
	}
	if err := k.installCRDs(checkout.Path(".tools", "karpenter", "crds")); err != nil {
		t.Fatalf("install Karpenter's CRDs, which scripts/karpenter.sh fetches: %v", err)
	}
	for _, manifest := range manifests {
		var object unstructured.Unstructured
		must(t, yaml.Unmarshal([]byte(manifest), &object))
		Eventually(t, "a "+object.GetKind()+" to be accepted", func() bool { return k.Client.Create(t.Context(), &object) == nil })
	}

	metrics, health := FreeAddress(t), FreeAddress(t)
	cmd := exec.Command(checkout.Path(".tools", "karpenter", "bin", "karpenter"),
		"--disable-leader-election", "--metrics-port="+port(metrics), "--health-probe-port="+port(health))
	cmd.Env = []string{"KUBECONFIG=" + k.Kubeconfig}
	s, err := start(cmd, k.dir, "karpenter", syscall.SIGKILL)
	must(t, err)
	k.services = append(k.services, s)
	k.showLogs(t, "karpenter")
	must(t, s.await(t.Context(), Answers(http.DefaultClient, "http://"+health+"/readyz")))
	return &Karpenter{url: "http://" + metrics}
}

// Rounds counts the times that Karpenter has been through all its ways to consolidate, down to that of a single node.
func (k *Karpenter) Rounds(t testing.TB) int {
	t.Helper()
	return k.read(t, "karpenter_voluntary_disruption_decision_evaluation_duration_seconds", "single")
}

// Candidates is how many nodes it tried to do without in the last round.
func (k *Karpenter) Candidates(t testing.TB) int {
	t.Helper()
	return k.read(t, "karpenter_voluntary_disruption_eligible_nodes", "underutilized")
}

func (k *Karpenter) read(t testing.TB, name, label string) int {
	t.Helper()
	metrics, err := Scrape(t.Context(), k.url)
	must(t, err)
	return int(metrics.Sum(name, label))
}
