package doctor_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/tare-k8s/tare/internal/cli/doctor"
	"github.com/tare-k8s/tare/test/testenv"
)

// chart holds doctor's list of rights against the chart's, with every feature on.
func (c cluster) chart(t *testing.T) {
	render := testenv.StartHelm(t, "template", "tare", testenv.Chart(), "--namespace", "tare", "--set",
		"prometheus.url=http://prometheus:9090,sizing.apply=true,sizing.defaultMode=apply,eviction.enabled=true,loadTaint.enabled=true,"+
			"power.enabled=true,qos.enabled=true,suppression.enabled=true,placement.enabled=true")
	if render.Wait() != 0 {
		t.Fatal(render.Stderr())
	}
	create(t, c.Kube, namespace("tare"), namespace("tare-agent"))
	settings := filepath.Join(t.TempDir(), "tare.yaml")
	for documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(render.Stdout()), 4096); ; {
		var o unstructured.Unstructured
		if err := documents.Decode(&o.Object); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok, _ := unstructured.NestedString(o.Object, "data", "config.yaml"); ok && o.GetName() == "tare-config" {
			must(t, os.WriteFile(settings, []byte(text), 0o600))
		}
		if kind := o.GetKind(); strings.Contains(kind, "Role") || slices.Contains([]string{"ServiceAccount", "Secret", "MutatingWebhookConfiguration"}, kind) {
			create(t, c.Kube, &o)
		}
	}

	var rights []doctor.Finding
	defer func() {
		if t.Failed() {
			t.Logf("%+v", rights)
		}
	}()
	testenv.Eventually(t, "each of the chart's accounts to have all its rights", func() bool {
		v := c.examine(t, c.Kubeconfig, "--extender-listen :8443 --config "+settings)
		rights = slices.DeleteFunc(slices.Clone(v.findings), func(f doctor.Finding) bool { return !strings.HasSuffix(f.Check, " rights") })
		return len(rights) == 3 && v.has("kubernetes/collector rights ok tare/tare-collector") &&
			v.has("kubernetes/applier rights ok webhook, eviction, pool growth, volumes, load taint, power, qos, qos backup, placement, extender") &&
			v.has("kubernetes/agent rights ok tare-agent/tare-agent has the rights for twins, hardware, power, suppression")
	})
}
