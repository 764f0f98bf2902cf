//go:build kubelet

package kubelet_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/test/sim"
	"github.com/tare-k8s/tare/test/testenv"
)

// oversized is many times what any of these containers needs. Four such fit on two cores.
var oversized = corev1.ResourceRequirements{Requests: sim.Resources("400m", "384Mi"), Limits: sim.Resources("1", "512Mi")}

func (w *world) deployOversized(t *testing.T, name string, container corev1.Container) *corev1.Pod {
	t.Helper()
	container.Resources = oversized
	pod, _ := w.settled(t, w.deploy(t, name, container), "to start", ready)
	return pod
}

func (w *world) deployWeb(t *testing.T) *corev1.Pod {
	return w.deployOversized(t, "web", corev1.Container{Args: []string{"-millicores=50", "-memory=80"}})
}

// deployFragile returns a pod that uses little, but isn't Ready under a lower memory limit.
func (w *world) deployFragile(t *testing.T) *corev1.Pod {
	return w.deployOversized(t, "fragile", corev1.Container{
		Args: []string{"-listen=127.0.0.1:8001", "-ready-from=512"},
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Host: "127.0.0.1", Port: intstr.FromInt32(8001)}},
			PeriodSeconds: 1, TimeoutSeconds: 10, FailureThreshold: 1,
		},
	})
}

// deployCached returns a pod with far more page cache than working set. Tare sizes from the one, and the kubelet counts both.
func (w *world) deployCached(t *testing.T) *corev1.Pod {
	return w.deployOversized(t, "cached", corev1.Container{Args: []string{"-cache=300"}})
}

// fitsWeb checks a size against what web uses. The floors are 10m and 16 MiB, so this takes real samples.
func fitsWeb(t *testing.T, size corev1.ResourceRequirements) {
	t.Helper()
	cpu, memory, limit := size.Requests.Cpu().MilliValue(), size.Requests.Memory().Value()/mib, size.Limits.Memory().Value()/mib
	t.Logf("web has %dm and %d MiB, with a limit of %d MiB", cpu, memory, limit)
	if cpu > 200 || memory < 80 || memory > 128 || limit < 160 || limit > 256 {
		t.Error("that doesn't suit a use of 50m and 80 MiB")
	}
}

func (w *world) shrinks(t *testing.T, before *corev1.Pod) {
	declared := testenv.CgroupFor(oversized)
	pod, cgroup := w.settled(t, before, "to shrink", func(pod *corev1.Pod) bool { return memoryLimit(pod) < declared.MemoryLimit })
	t.Logf("the cgroup went from %+v to %+v", declared, cgroup)
	if cgroup.CPUWeight >= declared.CPUWeight || cgroup.MemoryLimit >= declared.MemoryLimit {
		t.Error("the cgroup didn't shrink")
	}
	fitsWeb(t, spec(pod))
	neverRestarted(t, pod)
	w.awaitRecord(t, pod, "resize", "TareResizeApplied")
}

func (w *world) admits(t *testing.T, old *corev1.Pod) *corev1.Pod {
	created := w.replace(t, old)
	fitsWeb(t, spec(created))
	if limit, ok := spec(created).Limits[corev1.ResourceCPU]; ok {
		t.Errorf("the CPU limit of %s was kept", &limit)
	}
	if originals, err := kube.Annotation[kube.Sizes](created, model.KeyOriginalResources); !same(originals[containerName], oversized) {
		t.Errorf("the originals on record are %v (%v)", originals, err)
	}
	pod, _ := w.settled(t, created, "to start", ready)
	return pod
}

func (w *world) rollsBack(t *testing.T, pod *corev1.Pod) {
	w.history.await(t, pod, "to shrink and turn unready", func(p *corev1.Pod) bool { return !same(spec(p), oversized) && !ready(p) })
	pod, _ = w.settled(t, pod, "to be Ready at its old size", func(p *corev1.Pod) bool { return same(spec(p), oversized) && ready(p) })
	neverRestarted(t, pod)
	w.awaitRecord(t, pod, "rollback", "TareRollbackApplied")
}

func (w *world) takesBackLimit(t *testing.T, pod *corev1.Pod) {
	declared := memoryLimit(pod)
	w.history.await(t, pod, "to be given a lower limit", func(p *corev1.Pod) bool { return memoryLimit(p) < declared })
	// The status matching the spec shows that the refused limit no longer blocks the rest of the resize.
	pod, _ = w.settled(t, pod, "to have its limit back", func(p *corev1.Pod) bool { return memoryLimit(p) == declared })
	neverRestarted(t, pod)
	w.awaitRecord(t, pod, "restore", "TareRestoreApplied")
}
