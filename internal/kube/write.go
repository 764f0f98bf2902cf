package kube

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tare-k8s/tare/internal/model"
)

// Container finds a container or an init container by name; nil if there is none.
func Container(pod *corev1.Pod, name string) *corev1.Container {
	for _, list := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range list {
			if list[i].Name == name {
				return &list[i]
			}
		}
	}
	return nil
}

// SetSize writes a size into a container. Other resources stay, and so does the spelling of an equal value.
func SetSize(c *corev1.Container, size model.Size) {
	setResources(&c.Resources.Requests, size.Requests)
	setResources(&c.Resources.Limits, size.Limits)
}

func setResources(list *corev1.ResourceList, to model.Resources) {
	from := Resources(*list)
	for _, r := range model.AllResources {
		name := corev1.ResourceName(r.String())
		switch {
		case to.Get(r) == from.Get(r):
		case to.Get(r) == 0:
			delete(*list, name)
		case *list == nil:
			*list = corev1.ResourceList{name: resource.MustParse(r.Format(to.Get(r)))}
		default:
			(*list)[name] = resource.MustParse(r.Format(to.Get(r)))
		}
	}
}

// Requirements is a size in Kubernetes' own form.
func Requirements(size model.Size) corev1.ResourceRequirements {
	var c corev1.Container
	SetSize(&c, size)
	return c.Resources
}
