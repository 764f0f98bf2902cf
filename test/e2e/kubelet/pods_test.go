//go:build kubelet

package kubelet_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/test/testenv"
)

const containerName = "app"

// deploy creates a Deployment of one pod, and returns the pod as it was admitted.
func (w *world) deploy(t *testing.T, name string, container corev1.Container) *corev1.Pod {
	t.Helper()
	container.Name, container.Image, container.ImagePullPolicy = containerName, testenv.LoadImage, corev1.PullNever
	labels := map[string]string{"app": name}
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{*container.DeepCopy()}},
			},
		},
	}
	return w.nextPod(t, name, func() error { return w.kube.Client.Create(t.Context(), deployment) })
}

// replace deletes a pod, and returns its successor as it was admitted.
func (w *world) replace(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	return w.nextPod(t, pod.Labels["app"], func() error { return w.kube.Client.Delete(t.Context(), pod) })
}

// nextPod returns the first version of the pod that an act leads to. A later one could show a resize in place.
func (w *world) nextPod(t *testing.T, app string, act func() error) *corev1.Pod {
	t.Helper()
	known := map[types.UID]bool{}
	for _, v := range w.history.matching(func(*corev1.Pod) bool { return true }) {
		known[v.UID] = true
	}
	must(t, act())
	var found []version
	testenv.Eventually(t, "a new pod of "+app, func() bool {
		found = w.history.matching(func(pod *corev1.Pod) bool { return pod.Labels["app"] == app && !known[pod.UID] })
		return len(found) > 0
	})
	return found[0].DeepCopy()
}

func (w *world) pods(t *testing.T) []corev1.Pod {
	t.Helper()
	var list corev1.PodList
	must(t, w.kube.Client.List(t.Context(), &list, client.InNamespace(namespace)))
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// latest fails if the pod is gone, or another has taken its name.
func (w *world) latest(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	var now corev1.Pod
	must(t, w.kube.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), &now))
	if now.UID != pod.UID || now.DeletionTimestamp != nil {
		t.Fatalf("pod %s was replaced", pod.Name)
	}
	return &now
}

// settled waits until a pod meets a condition, and both its status and its cgroup have what its spec says.
func (w *world) settled(t *testing.T, pod *corev1.Pod, what string, holds func(*corev1.Pod) bool) (*corev1.Pod, testenv.Cgroup) {
	t.Helper()
	var cgroup testenv.Cgroup
	testenv.Patiently(t, pod.Name+" "+what, func() bool {
		pod = w.latest(t, pod)
		var err error
		cgroup, err = testenv.ReadCgroup(pod)
		running := status(pod).Resources
		return err == nil && cgroup == testenv.CgroupFor(spec(pod)) && running != nil && same(*running, spec(pod)) && holds(pod)
	})
	return pod, cgroup
}

func spec(pod *corev1.Pod) corev1.ResourceRequirements { return pod.Spec.Containers[0].Resources }

func memoryLimit(pod *corev1.Pod) int64 {
	return pod.Spec.Containers[0].Resources.Limits.Memory().Value()
}

func same(a, b corev1.ResourceRequirements) bool { return equality.Semantic.DeepEqual(a, b) }

func status(pod *corev1.Pod) *corev1.ContainerStatus {
	if len(pod.Status.ContainerStatuses) == 0 {
		return &corev1.ContainerStatus{}
	}
	return &pod.Status.ContainerStatuses[0]
}

func ready(pod *corev1.Pod) bool { return status(pod).Ready }

func neverRestarted(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	if s := status(pod); s.RestartCount != 0 || s.State.Running == nil {
		t.Errorf("pod %s didn't keep running: %v", pod.Name, s)
	}
}
