package applying

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/test/sim"
)

//go:embed pod.yaml
var podManifest []byte

// templates have been through the API server, and so carry its defaults and managed fields.
type templates struct {
	pod        corev1.Pod
	node       corev1.Node
	deployment appsv1.Deployment
	replicaSet appsv1.ReplicaSet
}

func newTemplates(ctx context.Context, c client.Client) (*templates, error) {
	t := &templates{}
	if err := yaml.UnmarshalStrict(podManifest, &t.pod); err != nil {
		return nil, err
	}
	for i := range t.pod.Spec.Containers {
		for n := range 15 {
			env := &t.pod.Spec.Containers[i].Env
			*env = append(*env, corev1.EnvVar{Name: fmt.Sprintf("UPSTREAM_%d_URL", n), Value: fmt.Sprintf("http://service-%d.shop.svc.cluster.local:8080", n)})
		}
	}
	meta, selector := metav1.ObjectMeta{Namespace: "default", Name: "template", Labels: t.pod.Labels}, &metav1.LabelSelector{MatchLabels: t.pod.Labels}
	spec := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: t.pod.Labels, Annotations: t.pod.Annotations}, Spec: t.pod.Spec}
	t.replicaSet = *(&appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: spec}}).DeepCopy()
	t.deployment = *(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: spec}}).DeepCopy()
	applied, err := json.Marshal(&t.deployment)
	if err != nil {
		return nil, err
	}
	t.deployment.Annotations, t.node = map[string]string{corev1.LastAppliedConfigAnnotation: string(applied)}, node()

	for _, object := range []client.Object{&t.pod, &t.node, &t.deployment, &t.replicaSet} {
		err = errors.Join(err, c.Create(ctx, object, client.FieldOwner("controller")))
	}
	run(&t.pod, time.Now().Add(-day))
	err = errors.Join(err, c.Status().Update(ctx, &t.pod, client.FieldOwner("kubelet")))
	for _, object := range []client.Object{t.pod.DeepCopy(), t.node.DeepCopy()} {
		err = errors.Join(err, c.Delete(ctx, object, client.GracePeriodSeconds(0)))
	}
	return t, err
}

func node() corev1.Node {
	n := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "template", Labels: map[string]string{corev1.LabelOSStable: "linux"}}}
	for i := range 20 {
		n.Labels[fmt.Sprint("feature.example.com/ability-", i)] = "true"
	}
	n.Status.Capacity, n.Status.Allocatable = sim.Resources("64", "256Gi"), sim.Resources("63", "250Gi")
	n.Status.NodeInfo.KubeletVersion = "v1.34.3"
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	// That is as many as the kubelet reports.
	for i := range 50 {
		name := fmt.Sprint("registry.example.com/shop/service-", i)
		n.Status.Images = append(n.Status.Images, corev1.ContainerImage{Names: []string{name + "@sha256:" + digest, name + ":4.12.7"}, SizeBytes: 1 << 27})
	}
	return n
}

var digest = strings.Repeat("5e88c1a0", 8)

// run gives a pod all the status that a kubelet would, since its size counts.
func run(pod *corev1.Pod, since time.Time) {
	s := &pod.Status
	s.Conditions = nil
	sim.StartPod(pod, since)
	s.HostIP, s.PodIP = "10.0.0.1", "10.244.0.1"
	s.HostIPs, s.PodIPs = []corev1.HostIP{{IP: s.HostIP}}, []corev1.PodIP{{IP: s.PodIP}}
	for _, kind := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodScheduled} {
		s.Conditions = append(s.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: *s.StartTime})
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		status := kube.Status(pod, c.Name)
		status.ImageID, status.ContainerID = c.Image+"@sha256:"+digest, "containerd://"+digest
		status.User = &corev1.ContainerUser{Linux: &corev1.LinuxContainerUser{UID: 1000, GID: 1000, SupplementalGroups: []int64{1000, 2000}}}
		for _, mount := range c.VolumeMounts {
			status.VolumeMounts = append(status.VolumeMounts, corev1.VolumeMountStatus{Name: mount.Name, MountPath: mount.MountPath})
		}
	}
}
