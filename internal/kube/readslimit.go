package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// selfSizing reports, for each resource, whether the process may have sized itself from the limit or from the
// request when it started, and so won't notice a resize; and the memory that it was told it may use, or 0.
func selfSizing(pod *corev1.PodSpec, c *corev1.Container) (limits, requests model.PerResource[bool], ceiling model.Bytes) {
	found := inspect(c)
	limits = found.readsLimit
	for _, field := range resourceFields(pod, c.Name) {
		list, name, _ := strings.Cut(field, ".")
		if r, ok := ResourceNamed(name); ok {
			limits[r], requests[r] = limits[r] || list == "limits", requests[r] || list == "requests"
		}
	}
	return limits, requests, found.ceiling
}

// resourceFields lists the fields of a container that any part of the pod refers to.
func resourceFields(pod *corev1.PodSpec, container string) (fields []string) {
	note := func(ref *corev1.ResourceFieldSelector, within string) {
		if ref != nil && (ref.ContainerName == container || ref.ContainerName == "" && within == container) {
			fields = append(fields, ref.Resource)
		}
	}
	for _, list := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range list {
			for _, env := range list[i].Env {
				if env.ValueFrom != nil {
					note(env.ValueFrom.ResourceFieldRef, list[i].Name)
				}
			}
		}
	}
	for i := range pod.Volumes {
		for _, file := range resourceFiles(&pod.Volumes[i]) {
			note(file.ResourceFieldRef, container)
		}
	}
	return fields
}

// resourceFiles lists the files of a volume that show a request or a limit.
func resourceFiles(v *corev1.Volume) (files []corev1.DownwardAPIVolumeFile) {
	if v.DownwardAPI != nil {
		files = append(files, v.DownwardAPI.Items...)
	}
	if v.Projected != nil {
		for _, source := range v.Projected.Sources {
			if source.DownwardAPI != nil {
				files = append(files, source.DownwardAPI.Items...)
			}
		}
	}
	return slices.DeleteFunc(files, func(f corev1.DownwardAPIVolumeFile) bool { return f.ResourceFieldRef == nil })
}
