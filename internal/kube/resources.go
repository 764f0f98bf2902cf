package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// Resources takes CPU and memory from a list, rounded up.
func Resources(list corev1.ResourceList) model.Resources {
	return model.Resources{CPU: model.Millicores(list.Cpu().MilliValue()), Memory: model.Bytes(list.Memory().Value())}
}

// Size converts a container's requests and limits.
func Size(r corev1.ResourceRequirements) model.Size {
	return model.Size{Requests: Resources(r.Requests), Limits: Resources(r.Limits)}
}

// others names the requests and limits that are set besides CPU and memory, in order.
func others(r corev1.ResourceRequirements) []string {
	var names []string
	note := func(prefix string, list corev1.ResourceList) {
		for name := range list {
			if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
				names = append(names, prefix+string(name))
			}
		}
	}
	note("limits.", r.Limits)
	note("requests.", r.Requests)
	slices.Sort(names)
	return names
}

// ResourceNamed finds the sized resource that Kubernetes calls name.
func ResourceNamed(name string) (model.Resource, bool) {
	for _, r := range model.AllResources {
		if r.String() == name {
			return r, true
		}
	}
	return 0, false
}
