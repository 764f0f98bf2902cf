package applier_test

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/testenv"
)

// jobPods makes a Job, and returns what makes its pods. They have a native sidecar, "proxy".
func (h hooked) jobPods(name string, size model.Size) func() *corev1.Pod {
	template := h.newPod(size, func(pod *corev1.Pod) {
		proxy := corev1.Container{Name: "proxy", Image: "proxy:1", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}
		kube.SetSize(&proxy, size)
		pod.Spec.InitContainers, pod.Spec.RestartPolicy = []corev1.Container{proxy}, corev1.RestartPolicyNever
	})
	job := &batchv1.Job{ObjectMeta: h.meta(name), Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: template.Spec}}}
	h.create(job)
	template.Name, template.GenerateName = "", name+"-"
	template.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	return template.DeepCopy
}

// endKilled reports, in one update, that a container was killed and that the pod is in the given phase.
func (h hooked) endKilled(pod *corev1.Pod, container string, phase corev1.PodPhase) {
	h.report(pod.Name, func(s *corev1.PodStatus) {
		killed := corev1.ContainerStatus{Name: container, State: corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, FinishedAt: metav1.Now()},
		}}
		if s.Phase = phase; container == "app" {
			s.ContainerStatuses = []corev1.ContainerStatus{killed}
		} else {
			s.InitContainerStatuses = []corev1.ContainerStatus{killed}
		}
	})
}

func TestTheKillOfAnEndedPodReachesItsRetryAndTheDatabase(t *testing.T) {
	h := newHooked(t)
	// Another replica leads, so this one only serves the webhook.
	h.config.Applier.LeaderElect = true
	h.create(heldLease(h.config.Applier.Namespace))
	h.serve()
	size := limited(requests(100, 100*mi), 0, 200*mi)
	for name, c := range map[string]struct {
		container string
		phase     corev1.PodPhase
		deleted   bool
	}{
		"failed":  {"app", corev1.PodFailed, false},
		"sidecar": {"proxy", corev1.PodFailed, false},
		"removed": {"app", corev1.PodFailed, true},
		"running": {"app", corev1.PodRunning, true},
	} {
		newPod := h.jobPods(name, size)
		pod := newPod()
		h.create(pod)
		for _, limit := range []model.Bytes{200 * mi, 400 * mi} {
			equal(t, name+": limit", containerSize(pod, c.container).Limits.Memory, limit)
			if h.endKilled(pod, c.container, c.phase); c.deleted {
				must(t, h.kube.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
			}
			stored := fmt.Sprintf(`SELECT count(*) = 1 FROM tare.oom_kills WHERE (kind, workload, pod, container, memory_limit_bytes) = ('Job', '%s', '%s', '%s', %d)`,
				name, pod.Name, c.container, limit)
			testenv.Eventually(t, "the kill of "+name+" to be stored", func() bool { return testenv.Query[bool](t, h.database, stored) })
			pod = newPod()
			h.create(pod)
		}
		equal(t, name+": last limit", containerSize(pod, c.container).Limits.Memory, 800*mi)
	}
}

func TestAHealedKillIsStoredOnceAtItsOwnLimitWhenThePodGoes(t *testing.T) {
	h := newHarness(t)
	h.pod("web", limited(requests(100, 100*mi), 0, 200*mi))
	stop := h.start()
	h.oomKill("web")
	h.awaitRunning("web", limited(requests(100, 100*mi), 0, 400*mi))
	must(t, h.kube.Client.Delete(t.Context(), h.get("web"), client.GracePeriodSeconds(0)))
	h.awaitCaughtUp()
	stop()
	equal(t, "limits", testenv.Query[string](t, h.database, `SELECT string_agg(memory_limit_bytes::text, ' ') FROM tare.oom_kills`), fmt.Sprint(int64(200*mi)))
}

func heldLease(namespace string) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "tare-applier"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("another"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro())},
	}
}
