package chart_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// The test cluster has no network, so this follows each Service to its port, and asks the policies who may come in.
func TestWhoReachesEachService(t *testing.T) {
	m := render(t, everything, `networkPolicy: {databaseFrom: [{podSelector: {matchLabels: {app: grafana}}}]}`)
	pods := map[string]corev1.PodTemplateSpec{}
	for key, object := range m {
		if slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, object.GetKind()) {
			pods[object.GetName()] = one[appsv1.Deployment](t, m, key).Spec.Template
		}
	}
	grafana := corev1.PodTemplateSpec{}
	grafana.Labels = map[string]string{"app": "grafana"}
	pods["grafana"] = grafana
	selected := func(selector map[string]string) (names []string) {
		for name, pod := range pods {
			if labels.SelectorFromSet(selector).Matches(labels.Set(pod.Labels)) {
				names = append(names, name)
			}
		}
		return names
	}
	callers := func(target string, port int32) (names []string) {
		policy := one[networkingv1.NetworkPolicy](t, m, "NetworkPolicy/"+target).Spec
		if !slices.Equal(selected(policy.PodSelector.MatchLabels), []string{target}) {
			t.Errorf("the policy of %s selects other pods", target)
		}
		for _, rule := range policy.Ingress {
			if rule.Ports[0].Port.IntVal != port {
				continue
			}
			if len(rule.From) == 0 {
				return []string{"anyone"}
			}
			for _, peer := range rule.From {
				names = append(names, selected(peer.PodSelector.MatchLabels)...)
			}
		}
		return slices.Sorted(slices.Values(names))
	}

	got := map[string]string{}
	for key, object := range m {
		if object.GetKind() != "Service" {
			continue
		}
		service := one[corev1.Service](t, m, key)
		for _, target := range selected(service.Spec.Selector) {
			for _, port := range pods[target].Spec.Containers[0].Ports {
				if exposed := service.Spec.Ports[0]; port.Name == exposed.TargetPort.StrVal {
					got[fmt.Sprint(service.Name, ":", exposed.Port)] += fmt.Sprint(target, ":", port.ContainerPort, " from ", callers(target, port.ContainerPort))
				}
			}
		}
	}
	if diff := cmp.Diff(map[string]string{
		"tare-database:5432":    "tare-database:5432 from [grafana tare-applier tare-collector tare-recommender]",
		"tare-extender:9876":    "tare-applier:9876 from [tare-applier tare-scheduler]",
		"tare-webhook:443":      "tare-applier:9443 from [anyone]",
		"tare-collector:8080":   "tare-collector:8080 from [anyone]",
		"tare-recommender:8080": "tare-recommender:8080 from [anyone]",
		"tare-applier:8080":     "tare-applier:8080 from [anyone]",
		"tare-agent:8080":       "tare-agent:8080 from [anyone]",
	}, got); diff != "" {
		t.Error(diff)
	}
}
