package kube_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// The annotations are what the first release writes, and never change.
func TestStoredOriginalsAndIncidentsOpen(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}}}
	pod.Annotations = map[string]string{
		"tare.sh/original-resources": `{"app":{"limits":{"cpu":"2","memory":"4Gi"},"requests":{"cpu":"500m","memory":"1Gi"}}}`,
		"tare.sh/incidents": `{"app":{"kills":[{"at":"2025-03-01T12:00:00Z","limitBytes":7}],"hold":{"until":"2025-03-01T13:00:00Z",
			"size":{"requests":{"cpuMillicores":1,"memoryBytes":2},"limits":{"cpuMillicores":3,"memoryBytes":4}},"reason":"rolled back"}}}`,
	}
	noon := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	want := model.Container{
		Name:     "app",
		Declared: model.Size{Requests: model.Resources{CPU: 500, Memory: model.GiB}, Limits: model.Resources{CPU: 2000, Memory: 4 * model.GiB}},
		Incidents: model.Incidents{Kills: []model.Kill{{At: noon, Limit: 7}}, RollbackHold: model.RollbackHold{
			Until: noon.Add(time.Hour), Reason: "rolled back",
			Size: model.Size{Requests: model.Resources{CPU: 1, Memory: 2}, Limits: model.Resources{CPU: 3, Memory: 4}},
		}},
	}
	if diff := cmp.Diff(want, kube.Pod(pod, nil, nil).Containers[0]); diff != "" {
		t.Error(diff)
	}
}
