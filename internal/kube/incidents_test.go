package kube_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

func TestIncidentsThatAreReadCanBeStored(t *testing.T) {
	const form = `{"app":{"kills":[{"at":"TIME","limitBytes":1}],"hold":{"until":"TIME",` +
		`"size":{"requests":{"cpuMillicores":2,"memoryBytes":3},"limits":{"cpuMillicores":4,"memoryBytes":5}},"reason":"why"}}}`
	at := func(time string) string { return strings.ReplaceAll(form, "TIME", time) }
	for text, want := range map[string]string{
		at("2026-12-25T00:00:00Z"):      at("2026-12-25T00:00:00Z"),
		at("2026-12-25T00:00:00+24:00"): at("2026-12-24T00:00:00Z"),
		// JSON can write this zone, but the run's document can't.
		at("2026-12-25T00:00:00-00:01"): at("2026-12-25T00:01:00Z"),
		at("9999-12-31T23:00:00-02:00"): `{"app":{}}`,
		at("0000-01-01T00:00:00+01:00"): `{"app":{}}`,
		at("yesterday"):                 "",
		`{"app":null}`:                  `{"app":{}}`,
		"null":                          "",
		"{":                             "",
	} {
		pod := &corev1.Pod{}
		pod.Annotations = map[string]string{model.KeyIncidents: text}
		kube.SetIncidents(pod, kube.Incidents(pod))
		if got, kept := pod.Annotations[model.KeyIncidents]; got != want || kept != (want != "") {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
