package placement_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

func compileYAML(t *testing.T, spec string) (*placement.Policy, error) {
	t.Helper()
	var object scheduling.ResourcePolicy
	if err := yaml.UnmarshalStrict([]byte(spec), &object.Spec); err != nil {
		t.Fatal(err)
	}
	return placement.Compile(&object)
}

func TestCompileNamesTheBadSelector(t *testing.T) {
	for spec, field := range map[string]string{
		`{podSelector: {matchLabels: {"a b": c}}}`:                                    "spec.podSelector",
		`{units: [{}, {nodeSelector: {matchExpressions: [{key: a, operator: In}]}}]}`: "spec.units[1].nodeSelector",
	} {
		if _, err := compileYAML(t, spec); err == nil || !strings.HasPrefix(err.Error(), field) {
			t.Errorf("%s: %v, want an error about %s", spec, err, field)
		}
	}
}

func TestANodeBelongsToTheFirstUnitOfHighestPriority(t *testing.T) {
	p, err := compileYAML(t, `{units: [{}, {name: x, priority: 2, nodeSelector: {matchLabels: {x: v}}}, {name: z, priority: 2, nodeSelector: {matchLabels: {z: v}}}]}`)
	if err != nil {
		t.Fatal(err)
	}
	for want, node := range map[string]map[string]string{"x": {"x": "v", "z": "v"}, "z": {"z": "v"}, "units[0]": nil} {
		if got := p.Units[p.Rank(node)].Name; got != want {
			t.Errorf("%v is in %s, want %s", node, got, want)
		}
	}
}

func TestCostsOfSeats(t *testing.T) {
	type change = func(*corev1.Pod)
	on := func(node string) change { return func(p *corev1.Pod) { p.Spec.NodeName = node } }
	label := func(key, value string) change { return func(p *corev1.Pod) { p.Labels[key] = value } }
	cost := func(value, tares string) change {
		return func(p *corev1.Pod) {
			p.Annotations = map[string]string{corev1.PodDeletionCost: value, model.KeyDeletionCost: tares}
		}
	}
	plain := on("a")
	terminating := func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }
	for name, c := range map[string]struct {
		spec string
		// pods are oldest first, and want has their costs; "." is no seat.
		pods []change
		want string
	}{
		"the newest are over":             {"", []change{plain, plain, plain}, "7 -1 -1"},
		"no priority is above no unit":    {"", []change{on("b"), on("b"), on("c")}, "0 0 -1"},
		"a place is kept":                 {"", []change{plain, cost("7", "7")}, "-1 7"},
		"so is being over":                {"", []change{cost("-1", "-1"), cost("7", "7")}, "-1 7"},
		"a free place goes to the oldest": {"", []change{cost("-1", "-1"), cost("-1", "-1")}, "7 -1"},
		"a user's cost takes a place":     {"", []change{cost("7", "7"), cost("3", "")}, "-1 7"},
		"a pod that leaves is over first": {"", []change{terminating, plain}, "-1 7"},
		"or is ignored":                   {"matchPolicy: {ignoreTerminatingPod: true},", []change{terminating, plain}, ". 7"},
		"each group has the limit":        {"matchLabelKeys: [v],", []change{label("v", "1"), label("v", "2"), label("v", "1"), plain}, "7 7 -1 7"},
		"pending, or on an unknown node":  {"", []change{on(""), on("gone"), plain}, ". . 7"},
		"finished":                        {"", []change{func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }, plain}, ". 7"},
		"of another app or namespace":     {"", []change{label("app", "db"), func(p *corev1.Pod) { p.Namespace = "other" }, plain}, ". . 7"},
	} {
		p, err := compileYAML(t, `{`+c.spec+` podSelector: {matchLabels: {app: web}},
  units: [{nodeSelector: {matchLabels: {pool: b}}}, {priority: 7, maxCount: 1, nodeSelector: {matchLabels: {pool: a}}}]}`)
		if err != nil {
			t.Fatal(err)
		}
		pods := make([]corev1.Pod, len(c.pods))
		for i, change := range c.pods {
			pods[i].Name, pods[i].CreationTimestamp = fmt.Sprint(9-i), metav1.NewTime(time.Unix(int64(i), 0))
			pods[i].Labels, pods[i].Spec.NodeName = map[string]string{"app": "web"}, "a"
			change(&pods[i])
		}
		got := slices.Repeat([]string{"."}, len(pods))
		for _, assigned := range p.Assign(pods, func(node string) (map[string]string, bool) { return map[string]string{"pool": node}, node != "gone" }) {
			got[assigned.Pod.CreationTimestamp.Unix()] = fmt.Sprint(p.Cost(assigned))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %v, want %s", name, got, c.want)
		}
	}
}
