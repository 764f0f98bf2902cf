package v1alpha1_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const twinExample = `
kind: NodeTwin
spec:
  nodeName: kwok-gpu-nvidia-0
  profile: eco
  cpu: {packagePowerCapPctOfMax: 60}
  gpu: {powerCap: {scope: perGpu, capPctOfMax: 60, capWattsPerGpu: 210}}
  policy: {name: static-partition-v1}
`

const hardwareExample = `
kind: NodeHardware
spec: {nodeName: kwok-gpu-nvidia-0}
status:
  cpu: {rawModel: AMD EPYC 9654 96-Core Processor, model: AMD_EPYC_9654, vendor: amd, sockets: 2, totalCores: 192, coresPerSocket: 96,
    driverFamily: amd-pstate, controlAvailable: true, telemetryAvailable: true, quality: exact}
  gpu: {rawModel: NVIDIA H100 NVL, model: NVIDIA_H100_NVL, vendor: nvidia, count: 4, capMinWatts: 200, capMaxWatts: 400,
    controlAvailable: true, telemetryAvailable: true, quality: exact}
  capabilities: {cpuControl: true, gpuControl: true, cpuTelemetry: true, gpuTelemetry: true}
  quality: {overall: exact, warnings: []}
`

const twinWithStatus = `
kind: NodeTwin
spec: {nodeName: a.b, profile: performance, cpu: {packagePowerCapWatts: 120.5}, policy: {name: forecast-v1}, scheduling: {draining: true}}
status:
  schedulableClass: draining
  powerMeasurement: {source: kepler, measuredNodePowerW: 300.5, cpuCappedPowerW: 241, gpuCappedPowerW: 1, nodeCappedPowerW: 242,
    cpuTdpW: 720, gpuTdpW: 1, nodeTdpW: 721, powerTrendWPerMin: -2.5}
  predictedPowerHeadroomScore: -24.2
  predictedCoolingStressScore: 41.7
  predictedPsuStressScore: 0
  effectiveCapState: {cpuPct: 33.5, gpuPct: 100}
  hardwareDensityScore: 56.25
  estimatedPUE: 1.2
  lastUpdated: "2026-01-02T03:04:05Z"
  controlStatus:
    cpu: {backend: rapl, result: applied, message: fine, updatedAt: "2026-01-02T03:04:05Z"}
    gpu: {backend: none, result: none}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func strictClient(t *testing.T) client.Client {
	k := testenv.Cluster(t)
	testenv.InstallCRDs(t, k)
	return client.WithFieldValidation(k.Client, "Strict")
}

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	var object unstructured.Unstructured
	must(t, yaml.Unmarshal([]byte("apiVersion: joulie.io/v1alpha1\nmetadata: {generateName: node-}"+manifest), &object))
	return &object
}

// write stores an object and then its status, which creation drops.
func write(t *testing.T, c client.Client, object *unstructured.Unstructured) error {
	status, has := object.Object["status"]
	if err := c.Create(t.Context(), object); err != nil || !has {
		return err
	}
	object.Object["status"] = status
	return c.Status().Update(t.Context(), object)
}

func TestExamplesRoundTrip(t *testing.T) {
	c := strictClient(t)
	for manifest, typed := range map[string]client.Object{
		twinExample: &v1alpha1.NodeTwin{}, twinWithStatus: &v1alpha1.NodeTwin{}, hardwareExample: &v1alpha1.NodeHardware{},
	} {
		want, stored := parse(t, manifest), parse(t, manifest)
		must(t, write(t, c, stored))
		must(t, c.Get(t.Context(), client.ObjectKeyFromObject(stored), typed))
		typed.GetObjectKind().SetGroupVersionKind(want.GroupVersionKind())
		encoded, err := json.Marshal(typed)
		must(t, err)
		var throughGo unstructured.Unstructured
		must(t, throughGo.UnmarshalJSON(encoded))
		for way, got := range map[string]*unstructured.Unstructured{"the server": stored, "the Go type": &throughGo} {
			got.Object["metadata"] = want.Object["metadata"]
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s changed a %s:\n%s", way, want.GetKind(), diff)
			}
		}
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	c := strictClient(t)
	for _, tc := range []struct{ manifest, from, to, field string }{
		{twinExample, "profile: eco", "profile: turbo", "spec.profile"},
		{twinExample, "profile: eco", "", "spec.profile"},
		{twinExample, "kwok-gpu-nvidia-0", `""`, "spec.nodeName"},
		{twinExample, "PowerCapPctOfMax: 60", "PowerCapPctOfMax: 0", "packagePowerCapPctOfMax"},
		{twinExample, "PowerCapPctOfMax: 60", "PowerCapWatts: 0.5", "packagePowerCapWatts"},
		{twinExample, "capPctOfMax: 60", "capPctOfMax: 100.1", "capPctOfMax"},
		{twinExample, "210", "0", "capWattsPerGpu"},
		{twinExample, "perGpu", "perNode", "scope"},
		{twinExample, "static-partition-v1", "static_partition", "policy.name"},
		{twinExample, "policy:", "plan:", "spec.plan"},
		{twinWithStatus, "Class: draining", "Class: idle", "schedulableClass"},
		{hardwareExample, "overall: exact", "overall: good", "overall"},
		{hardwareExample, "count: 4", "count: -1", "count"},
	} {
		err := write(t, c, parse(t, strings.Replace(tc.manifest, tc.from, tc.to, 1)))
		if !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) || !strings.Contains(err.Error(), tc.field) {
			t.Errorf("%q for %q: got %v, want a refusal of %s", tc.to, tc.from, err, tc.field)
		}
	}
}

func TestTwinsAreSelectedByNode(t *testing.T) {
	c := strictClient(t)
	for _, node := range []string{"mine", "other"} {
		must(t, write(t, c, parse(t, strings.Replace(twinExample, "kwok-gpu-nvidia-0", node, 1))))
	}
	var twins v1alpha1.NodeTwinList
	must(t, c.List(t.Context(), &twins, client.MatchingFields{v1alpha1.NodeNameField: "mine"}))
	if len(twins.Items) != 1 || twins.Items[0].Spec.NodeName != "mine" {
		t.Errorf("got %+v, want the one twin of the node", twins.Items)
	}
}
