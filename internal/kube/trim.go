package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/power"
)

// TrimMeta drops, in place, the metadata that this package's conversions don't read.
func TrimMeta(obj metav1.Object, keep []string) {
	obj.SetManagedFields(nil)
	obj.SetLabels(pick(obj.GetLabels(), slices.Concat(keep, []string{model.KeyKarpenterPool, KeyKarpenterProvisioner})))
	obj.SetAnnotations(pick(obj.GetAnnotations(), slices.Concat(keep, []string{model.KeyOriginalResources, model.KeyIncidents, corev1.MirrorPodAnnotationKey})))
}

// TrimPod drops, in place, the bulky parts of a spec that Pod doesn't read, so that a cache of all pods stays small.
func TrimPod(pod *corev1.Pod) {
	spec := &pod.Spec
	required := power.RequiredAffinity(spec)
	spec.Affinity, spec.Tolerations, spec.TopologySpreadConstraints, spec.EphemeralContainers = nil, nil, nil, nil
	if required != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	}
	spec.Volumes = slices.Clone(slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool {
		return len(resourceFiles(&v)) == 0
	}))
	for _, list := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i, c := range list {
			list[i] = corev1.Container{
				Name: c.Name, Image: c.Image, Resources: c.Resources, ResizePolicy: c.ResizePolicy, RestartPolicy: c.RestartPolicy,
			}
			if runsJVM(&c) {
				list[i].Command = []string{"java"}
			}
			for _, env := range c.Env {
				if env.ValueFrom != nil && env.ValueFrom.ResourceFieldRef != nil {
					list[i].Env = append(list[i].Env, env)
				}
			}
		}
	}
}
