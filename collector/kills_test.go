package collector_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

func recording(kills ...model.Kill) string {
	var pod corev1.Pod
	kube.SetIncidents(&pod, map[string]model.Incidents{"app": {Kills: kills}})
	return pod.Annotations[model.KeyIncidents]
}

func (s *sink) kills() (all []model.Kill) {
	for _, k := range gather(s, func(b model.Batch) []model.OOMKill { return b.OOMKills }) {
		all = append(all, model.Kill{At: k.At, Limit: k.Limit})
	}
	return all
}

func TestAKillKeepsItsLimitAfterTheApplierRaisedIt(t *testing.T) {
	gone, first, final := model.Kill{At: ago(50 * time.Minute), Limit: 16 * mib},
		model.Kill{At: ago(20 * time.Minute), Limit: 32 * mib}, model.Kill{At: ago(10 * time.Minute), Limit: 32 * mib}
	unrecorded := model.Kill{At: ago(11 * time.Minute), Limit: 32 * mib}
	pod := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: healed, name: a, annotations: {%s: '%s'}}, spec: %s}",
		model.KeyIncidents, recording(gone, first, final), podSpec)
	create(t, "{apiVersion: v1, kind: Namespace, metadata: {name: healed}}", pod)
	killed := func(k model.Kill) string {
		return fmt.Sprintf(`{"terminated":{"exitCode":137,"reason":"OOMKilled","finishedAt":%q}}`, k.At.Format(time.RFC3339))
	}
	must(t, testenv.Cluster(t).Client.Status().Patch(t.Context(), parse(t, pod), client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
		`{"status":{"containerStatuses":[{"name":"app","lastState":%s,"state":%s,"resources":{"limits":{"memory":"64Mi"}}}]}}`,
		killed(unrecorded), killed(final)))))

	r := kubeRig(t, prometheus(t, last(time.Hour).usage("namespace=healed pod=a", 1, mib)).URL, "healed").once(t)
	equal(t, "kills", r.kills(), []model.Kill{gone, first, final, unrecorded})
}

func TestRecordsFromStateMetrics(t *testing.T) {
	const app = "job=ksm namespace=shop pod=a container=app "
	// The kill shows only after the back-off, when the limit has long been raised.
	kill, h, shown := model.Kill{At: ago(24 * time.Minute), Limit: 100 * mib}, last(time.Hour), last(20*time.Minute)
	for name, dated := range map[string]bool{"with the kill's time": true, "without it": false} {
		t.Run(name, func(t *testing.T) {
			annotations := shown.gauge("kube_pod_annotations", "job=ksm namespace=shop pod=a", 1)
			annotations.Labels["annotation_tare_sh_incidents"] = recording(kill)
			annotations.Labels["annotation_tare_sh_original_resources"] = `{"app":{"limits":{"memory":"100Mi"}}}`
			series := []testenv.Series{
				annotations, shown.gauge("kube_pod_container_status_last_terminated_reason", app+"reason=OOMKilled", 1),
				last(23*time.Minute).gauge("kube_pod_container_resource_limits", app+"resource=memory", 200*mib),
			}
			if dated {
				series = append(series, shown.gauge("kube_pod_container_status_last_terminated_timestamp", app, float64(kill.At.Unix())))
			}
			r := newRig(prometheus(t, h.pod("pod=a", "StatefulSet/db"), series).URL).once(t)
			equal(t, "kills", r.kills(), []model.Kill{kill})
			equal(t, "declared limit", r.inventory.Pods[0].Containers[0].Declared.Limits.Memory, 100*mib)
		})
	}
}
