package power_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/power"
)

func TestClassify(t *testing.T) {
	required := func(terms string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
	}
	term := func(operator, values string) string {
		return "{matchExpressions: [{key: p, operator: " + operator + ", values: [" + values + "]}]}"
	}
	const elsewhere = "{matchExpressions: [{key: cores, operator: Gt, values: ['4']}]}"
	for want, specs := range map[model.PowerClass][]string{
		model.ClassGeneral: {
			"", "nodeSelector: {zone: eco}", required(elsewhere), required(term("Exists", "")),
			required(term("In", "eco, performance")),
			required(term("In", "eco") + "," + term("In", "performance")),
			required(term("In", "performance") + "," + elsewhere),
			required(term("NotIn", "draining-performance")),
			"affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: " + term("In", "performance") + "}]}}",
		},
		model.ClassPerformanceOnly: {
			"nodeSelector: {p: performance}", "nodeSelector: {p: draining-performance}",
			required(term("In", "performance, draining-performance")), required(term("NotIn", "eco")),
			"nodeSelector: {p: performance}, " + required(term("In", "eco, performance")),
			required("{matchExpressions: [{key: p, operator: Exists}, {key: p, operator: NotIn, values: [eco]}]}"),
		},
		model.ClassEcoOnly: {"nodeSelector: {p: eco}", required(term("In", "eco")), required(term("NotIn", "performance"))},
		model.ClassUnknown: {
			"nodeSelector: {p: turbo}", required(""), required(term("DoesNotExist", "")), required(term("In", "turbo")),
			required(term("Gt", "'1'") + "," + term("In", "eco")),
			"nodeSelector: {p: eco}, " + required(term("In", "performance")),
		},
	} {
		for _, text := range specs {
			var spec corev1.PodSpec
			if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), &spec); err != nil {
				t.Fatal(err)
			}
			if got := power.Classify(&spec, "p"); got != want {
				t.Errorf("%s: got %q, want %q", text, got, want)
			}
		}
	}
}
