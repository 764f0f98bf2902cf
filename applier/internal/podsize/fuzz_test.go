package podsize

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/qos"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// Whoever may edit a pod can write its annotations. None of them stops Tare, or leads to a size that Kubernetes would refuse.
func FuzzAnnotations(f *testing.F) {
	keys := append(model.Keys(), model.KeyOriginalResources, model.KeyIncidents, model.KeyResizeState, model.KeyQoSPolicy)
	for _, seed := range []string{
		"100m, app=2", "1Gi", "apply", "true", "memory", "1e-999999999", "1e999999999", `{"policy":"night","level":"BE"}`,
		`{"app":{"requests":{"cpu":"2","memory":"1Gi"},"limits":{"memory":"2Gi"}}}`,
		`{"app":{"requests":{"cpu":"1e-999999999"}}}`,
		`{"app":{"requests":{"cpu":"-1"},"limits":{"memory":"100E"}}}`,
		`{"app":{"kills":[{"at":"2025-03-12T11:00:00Z","limitBytes":9000000000000000000}]}}`,
		`{"app":{"hold":{"until":"2025-03-13T00:00:00Z","size":{"requests":{"cpuMillicores":900},"limits":{"memoryBytes":1}}}}}`,
		`{"refusal":{"count":-1,"raised":{"cpuMillicores":5},"sizes":[{}]},"raises":{"app":{"fromBytes":1}},"step":{"before":{"app":{}}}}`,
	} {
		f.Add(seed)
	}
	cfg, now := config.Default(), time.Date(2025, 3, 12, 12, 0, 0, 0, time.UTC)
	size := model.Size{Requests: model.Resources{CPU: 500, Memory: 512 * model.MiB}, Limits: model.Resources{Memory: model.GiB}}
	usage := model.Evidence{HistoryHours: 200, CoversLimit: true, Usage: model.PerResource[model.Estimate]{
		model.CPU: {Base: 100, Peak: 200, Highest: 200}, model.Memory: {Base: 1 << 27, Peak: 1 << 28, Highest: 1 << 28},
	}}
	f.Fuzz(func(t *testing.T, text string) {
		for _, key := range keys {
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: text}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Resources: kube.Requirements(size)}}},
			}
			s := guard.Subject{Pod: new(kube.Pod(pod, nil, keys)), Namespace: &model.Namespace{}, Config: &cfg.Sizing, Now: now}
			p, state := sizing.Admission(s, []model.Evidence{usage}), StateOf(pod)
			state.Refusal.Avoid(p)
			if state.Refusal.Count < 0 {
				t.Errorf("%s: the count of refusals, by which the back-off is shifted, is %d", key, state.Refusal.Count)
			}
			for _, r := range model.AllResources {
				to, declared := p.Containers[0].To, p.Containers[0].Declared
				if request, limit := to.Requests.Get(r), to.Limits.Get(r); request < 0 || limit < 0 || limit > 0 && request > limit {
					t.Errorf("%s: the size is %+v", key, to)
				}
				if declared.Requests.Get(r) < 0 || declared.Limits.Get(r) < 0 {
					t.Errorf("%s: the size to go back to is %+v", key, declared)
				}
			}
			kube.SetSize(&pod.Spec.Containers[0], p.Containers[0].To)
			RecordIncidents(pod, map[string]model.Incidents{"app": {}}, now)
			if level := qos.StateOf(pod.Annotations).Under(nil, false); level.Borrowed {
				t.Errorf("%s: under no policy, the level is still borrowed", key)
			}
		}
	})
}
