package v1alpha1_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// everyField has the shape of the proposal's example.
const everyField = `
matchLabelKeys: [pod-template-hash]
matchPolicy: {ignoreTerminatingPod: true}
podSelector:
  matchExpressions: [{key: tier, operator: In, values: [front]}]
  matchLabels: {app: shop}
strategy: prefer
units:
- {name: east, priority: 5, maxCount: 10, nodeSelector: {matchExpressions: [{key: zone, operator: In, values: [east]}]}}
- {name: west, priority: 5, maxCount: 10, nodeSelector: {matchExpressions: [{key: zone, operator: In, values: [west]}]}}
- {name: spot, priority: 4, maxCount: 20, nodeSelector: {matchLabels: {pool: spot}}}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

func encode[T any](t *testing.T, value T) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	must(t, err)
	return string(encoded)
}

func TestTheCRDValidates(t *testing.T) {
	k := testenv.Cluster(t)
	testenv.InstallCRDs(t, k)
	try := func(spec string) (stored string, err error) {
		object := &unstructured.Unstructured{Object: map[string]any{"spec": decode[map[string]any](t, spec)}}
		object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ResourcePolicy"))
		object.SetNamespace(metav1.NamespaceDefault)
		object.SetName("p")
		err = k.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
		return encode(t, object.Object["spec"]), err
	}
	testenv.Eventually(t, "the kind to be served", func() bool { _, err := try(everyField); return err == nil })

	stored, err := try(everyField)
	must(t, err)
	typed := encode(t, decode[v1alpha1.ResourcePolicySpec](t, stored))
	if diff := cmp.Diff(decode[map[string]any](t, everyField), decode[map[string]any](t, typed)); diff != "" {
		t.Errorf("through the API server and the Go type:\n%s", diff)
	}
	stored, err = try(`{podSelector: {}, units: [{nodeSelector: {}}, {nodeSelector: {matchExpressions: [{key: a, operator: Exists}]}}]}`)
	if must(t, err); decode[v1alpha1.ResourcePolicySpec](t, stored).Strategy != v1alpha1.StrategyPrefer {
		t.Errorf("the least policy is stored as %s", stored)
	}

	const expression = "{key: tier, operator: In, values: [front]}"
	for _, c := range []struct{ from, to, want string }{
		{"name: west", "name: east", "unit names must be unique"},
		{"name: west", "name: a b", "spec.units[1].name"},
		{"priority: 4", "priority: -1", "spec.units[2].priority"},
		{"priority: 4", "priority: 2147483648", "spec.units[2].priority"},
		{"maxCount: 20", "maxCount: -1", "spec.units[2].maxCount"},
		{"maxCount: 20", "maxCount: 2147483648", "spec.units[2].maxCount"},
		{"maxCount: 20", "max: 20", "unknown field"},
		{", nodeSelector: {matchLabels: {pool: spot}}", "", "spec.units[2].nodeSelector"},
		{"strategy: prefer", "strategy: must", "spec.strategy"},
		{"[pod-template-hash]", "[not a key]", "spec.matchLabelKeys[0]"},
		{"In, values: [front]", "In", "spec.podSelector"},
		{"In, values: [west]", "Exists, values: [west]", "spec.units[1].nodeSelector"},
		{"In, values: [west]", "Gt, values: ['1']", "spec.units[1].nodeSelector"},
		{expression, strings.Repeat(expression+",", 17), "at most 16"},
		{"units:\n", "units:\n" + strings.Repeat("- {nodeSelector: {}}\n", 62), "at most 64"},
		{everyField, "{podSelector: {}, units: []}", "spec.units"},
	} {
		if _, err := try(strings.Replace(everyField, c.from, c.to, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %.40q: %v, want an error about %s", c.to, err, c.want)
		}
	}
}
