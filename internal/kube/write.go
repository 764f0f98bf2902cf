package kube

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// RecordOriginals notes the present size of each named container in the pod's
// annotation, unless one is noted already. It reports whether the pod changed.
func RecordOriginals(pod *corev1.Pod, containers ...string) (bool, error) {
	originals := map[string]corev1.ResourceRequirements{}
	if recorded, ok := pod.Annotations[model.KeyOriginalResources]; ok {
		if err := json.Unmarshal([]byte(recorded), &originals); err != nil || originals == nil {
			return false, fmt.Errorf("the annotation %s is not a JSON object of container sizes: mend or remove it", model.KeyOriginalResources)
		}
	}
	before := len(originals)
	for _, name := range containers {
		if _, ok := originals[name]; !ok {
			var original corev1.Container
			SetSize(&original, Size(Container(pod, name).Resources))
			originals[name] = original.Resources
		}
	}
	if len(originals) == before {
		return false, nil
	}
	encoded, err := json.Marshal(originals)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, model.KeyOriginalResources, string(encoded))
	return true, err
}
