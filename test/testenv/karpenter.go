package testenv

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/internal/store/localpg/child"
	"github.com/tare-k8s/tare/test/checkout"
)

// Karpenter is the real one, with its kwok provider. That makes Node objects, and leaves it to a kubelet to run them.
type Karpenter struct{ metricsURL string }

// StartKarpenter installs its CRDs and the given manifests, such as a NodePool, and runs it until the cluster ends.
func StartKarpenter(t testing.TB, k *Kube, manifests ...string) *Karpenter {
	t.Helper()
	if os.Getenv("TARE_TEST_ISOLATED") == "" {
		t.Fatal("Karpenter listens on all interfaces, so it runs only under scripts/isolate.sh: use make test-karpenter")
	}
	crds, _ := filepath.Glob(checkout.Path(".tools", "karpenter", "crds", "*.yaml"))
	if len(crds) == 0 {
		t.Fatal("Karpenter is missing, run scripts/karpenter.sh")
	}
	for _, file := range crds {
		must(t, k.createCRD(t.Context(), file))
	}
	for _, manifest := range manifests {
		var object unstructured.Unstructured
		must(t, yaml.Unmarshal([]byte(manifest), &object))
		Eventually(t, "a "+object.GetKind()+" to be accepted", func() bool { return k.Client.Create(t.Context(), &object) == nil })
	}

	metrics, health := FreeAddress(t), FreeAddress(t)
	port := func(address string) string {
		_, port, _ := net.SplitHostPort(address)
		return port
	}
	cmd := exec.Command(checkout.Path(".tools", "karpenter", "bin", "karpenter"),
		"--disable-leader-election", "--metrics-port="+port(metrics), "--health-probe-port="+port(health))
	cmd.Env = []string{"KUBECONFIG=" + k.Kubeconfig}
	s, err := start(cmd, k.dir, "karpenter", syscall.SIGKILL)
	must(t, err)
	k.services = append(k.services, s)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("karpenter:\n%s", child.LogTail(s.LogPath))
		}
	})
	must(t, s.await(t.Context(), func(ctx context.Context) error { return getOK(ctx, http.DefaultClient, "http://"+health+"/readyz") }))
	return &Karpenter{metricsURL: "http://" + metrics + "/metrics"}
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
	text, err := Fetch(t.Context(), k.metricsURL)
	must(t, err)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	must(t, err)
	for _, m := range families[name].GetMetric() {
		if m.GetLabel()[0].GetValue() == label {
			return int(m.GetGauge().GetValue()) + int(m.GetHistogram().GetSampleCount())
		}
	}
	return 0
}
