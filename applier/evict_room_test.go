package applier_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

func (h *harness) withSpec(manifest string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { must(h.t, yaml.UnmarshalStrict([]byte(manifest), &pod.Spec)) }
}

// withVolume gives a pod a claim whose volume only one node reaches.
func (h *harness) withVolume(claim, node string) func(*corev1.Pod) {
	const shape = "accessModes: [ReadWriteOnce], storageClassName: ''"
	volume := parsed(h.t, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s-%s}, spec: {%s, capacity: {storage: 1Gi}, local: {path: /data},
		nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}}`, h.name, claim, shape, node))
	h.create(volume)
	h.t.Cleanup(func() { must(h.t, h.kube.Client.Delete(context.Background(), volume)) })
	h.create(parsed(h.t, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s},
		spec: {%s, volumeName: %s, resources: {requests: {storage: 1Gi}}}}`, h.name, claim, shape, volume.GetName())))
	return h.withSpec("volumes: [{name: data, persistentVolumeClaim: {claimName: " + claim + "}}]")
}

func TestNoPodIsEvictedToRoomThatItCannotUse(t *testing.T) {
	h := newCrowded(t, "8")
	near := func(kind, app string) func(*corev1.Pod) {
		return h.withSpec("affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: " + app + "}}}]}}")
	}
	port := func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	}
	h.add("resident", h.onSpare, port, near("podAntiAffinity", "shunned"))
	h.add("spread-0", h.onSpare)
	h.add("shunned")
	h.add("attracted", near("podAffinity", "shunned"))
	h.add("listening", port)
	h.add("spread-1", h.withSpec(`topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname, maxSkew: 1,
		whenUnsatisfiable: DoNotSchedule, nodeAffinityPolicy: Ignore, labelSelector: {matchLabels: {app: spread}}}]`))
	h.add("local", h.withVolume("here", h.name))
	h.add("unreadable", h.withSpec("volumes: [{name: data, persistentVolumeClaim: {claimName: missing}}]"))
	h.add("foreign", h.withSpec("schedulerName: volcano"))
	h.add("free", near("podAffinity", "resident"), h.withVolume("there", h.spare))
	stuck := h.pods[2 : len(h.pods)-1]
	h.publishRun(h.shortage(1, h.pods[2:]...))
	h.start()

	h.awaitEvicted("free")
	for _, pod := range stuck {
		h.awaitAction(pod, "evict skipped nowhere_to_go")
	}
}

func TestAPendingPodHasTheRoomFirst(t *testing.T) {
	h := newCrowded(t, "1500m")
	h.add("web")
	waiting := h.podSpec("waiting", requests(600, gi), h.withSpec("{nodeName: '', nodeSelector: {pool: "+h.name+"}}"))
	h.create(waiting)
	h.publishRun(h.shortage(1, "web"))
	h.start()
	h.awaitAction("web", "evict skipped nowhere_to_go")
	must(t, h.kube.Client.Delete(t.Context(), waiting))
	h.awaitEvicted("web")
}

func TestThePodsThatStayClaimTheRoomBeforeItIsFreed(t *testing.T) {
	h := newCrowded(t, "8")
	for _, name := range []string{"flat", "growing", "steady"} {
		h.add(name)
	}
	// Of the node's 4 cores, "growing" is granted the 2.5 that are free, and needs the half that "flat" has too.
	d := h.shortage(1, h.pods...)
	growing := &d.Pods[1].Containers[0]
	growing.Target.Requests.CPU, growing.Unmet.CPU = 3000, 500
	h.publishRun(d)
	h.start()
	h.awaitEvicted("flat")

	testenv.Eventually(t, "the kubelet to grant the raise", func() bool {
		return kube.Resources(h.get("growing").Status.ContainerStatuses[0].AllocatedResources).CPU == 3500
	})
	// The resizer works on the same plan, and a write with which it loses the race changes nothing.
	writes := slices.DeleteFunc(h.written("pods/"), func(write string) bool { return write == "pods/growing/resize 409" })
	evicted := slices.Index(writes, "pods/flat/eviction 201") + 1
	// The first request is the dry run.
	equal(t, "what follows the dry run", slices.Contains(writes[evicted:], "pods/growing/resize 200"), true)
	equal(t, "the last write", writes[len(writes)-1], "pods/flat/eviction 201")
	equal(t, "the original", recordedSize(t, h.get("growing"), model.KeyOriginalResources, "app"), requests(500, gi))
	equal(t, "writes to a pod that needs nothing", len(h.written("pods/steady")), 0)
}

func TestThePodsThatStayClaimNoMoreThanIsFreed(t *testing.T) {
	h := newCrowded(t, "8")
	for _, name := range []string{"flat", "growing", "steady"} {
		h.add(name)
	}
	d := h.shortage(1, h.pods...)
	growing := &d.Pods[1].Containers[0]
	growing.Target.Requests.CPU, growing.Unmet.CPU = 3000, 900
	h.publishRun(d)
	h.start()
	h.awaitEvicted("flat")
	equal(t, "the request beside the half core of the other", h.size("growing").Requests.CPU, 3500)
}

func TestAReplacementMovesAgainOnlyOnceItHasOutgrownItsSize(t *testing.T) {
	h := newCrowded(t, "8")
	h.add("web-1", h.onSpare, func(pod *corev1.Pod) { pod.Spec.NodeSelector = nil })
	first := h.shortage(1, "web-1")
	first.Nodes[0].Node, first.Nodes[0].Allocatable.CPU, first.Pods[0].Node = h.spare, 8000, h.spare
	h.publishRun(first)
	h.start()
	h.awaitEvicted("web-1")
	h.awaitProbe(true)
	h.add("web-2")

	d := h.shortage(1, "web-2")
	h.publishRun(d)
	h.awaitAction("web-2", "evict skipped replacement")
	d.Workloads[0].Evidence = weekOf(2000, gi)
	h.publishRun(d)
	h.awaitEvicted("web-1 web-2")
}

func TestAFullLedgerMakesWayForTheNextEviction(t *testing.T) {
	h := newCrowded(t, "8")
	h.add("web")
	record := fmt.Sprintf(`{"at":%q,"node":"other","workload":{"namespace":"other"},"replaced":true}`, time.Now().Format(time.RFC3339))
	records, err := json.Marshal(slices.Repeat([]json.RawMessage{[]byte(record)}, 400))
	must(t, err)
	h.create(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace: h.config.Applier.Namespace, Name: "tare-evictions", Annotations: map[string]string{"tare.sh/evictions": string(records)},
	}})
	h.publishRun(h.shortage(1, "web"))
	h.start()
	h.awaitEvicted("web")
}

func TestAPerformancePodCountsOnNoRoomAtLessThanFullPower(t *testing.T) {
	for _, profile := range []model.Profile{model.ProfileEco, model.ProfileDraining} {
		t.Run(string(profile), func(t *testing.T) {
			h := newCrowded(t, "100m")
			testenv.InstallCRDs(t, h.kube)
			h.config.Power.Enabled = true
			h.furtherNodes(sim.Node{
				Name: h.name + "-capped", Allocatable: sim.Resources("8", "16Gi"), Labels: map[string]string{"pool": h.name, model.KeyPowerProfile: string(profile)},
			})
			h.add("fast", annotated(model.KeyWorkloadClass, "performance"))
			h.add("standard")
			h.publishRun(h.shortage(1, h.pods...))
			h.start()
			testenv.Eventually(t, "an eviction", func() bool { return h.evicted() != "" })
			equal(t, "evicted", h.evicted(), "standard")
		})
	}
}

func TestAReplacementNeedsRoomInItsQuota(t *testing.T) {
	h := newCrowded(t, "8")
	// The pod declares 1 core, which its replacement will get, and runs at half of that.
	h.add("web", annotated(model.KeyOriginalResources, `{"app":{"requests":{"cpu":"1","memory":"1Gi"}}}`))
	use := h.cpuQuota("4")
	use("3600m")
	h.publishRun(h.shortage(1, "web"))
	h.start()
	h.awaitEvicted("")
	h.awaitAction("web", "evict skipped quota")
	use("3500m")
	h.awaitEvicted("web")
}

// cpuQuota adds a ResourceQuota, and returns the function that stands in for its controller.
func (h *harness) cpuQuota(hard string) (use func(used string)) {
	cores := func(amount string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceRequestsCPU: *resourceOf(amount)}
	}
	quota := &corev1.ResourceQuota{ObjectMeta: h.meta("team"), Spec: corev1.ResourceQuotaSpec{Hard: cores(hard)}}
	h.create(quota)
	return func(used string) {
		quota.ResourceVersion, quota.Status = "", corev1.ResourceQuotaStatus{Hard: cores(hard), Used: cores(used)}
		must(h.t, h.kube.Client.Status().Update(h.t.Context(), quota))
	}
}
