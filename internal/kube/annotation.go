package kube

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// Sizes is the form of the annotations that hold a size for each container.
type Sizes map[string]corev1.ResourceRequirements

// Annotation reads one of Tare's JSON annotations. The value is zero if it is absent, or on an error.
func Annotation[T any](pod *corev1.Pod, key string) (T, error) {
	var value, zero T
	if text, ok := pod.Annotations[key]; ok {
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			return zero, fmt.Errorf("the annotation %s is not what Tare wrote: mend or remove it", key)
		}
	}
	return value, nil
}

// Annotate writes one of Tare's JSON annotations, or removes it if the value is empty.
func Annotate[T any](pod *corev1.Pod, key string, value T) {
	// The values are plain data, which always encodes.
	encoded, _ := json.Marshal(value)
	if text := string(encoded); text == "{}" || text == "null" {
		delete(pod.Annotations, key)
	} else {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, text)
	}
}

// RecordOriginal notes a container's present size in the pod's annotation, unless one is noted already.
func RecordOriginal(pod *corev1.Pod, container string) error {
	originals, err := Annotation[Sizes](pod, model.KeyOriginalResources)
	if _, noted := originals[container]; noted || err != nil {
		return err
	}
	if originals == nil {
		originals = Sizes{}
	}
	originals[container] = Requirements(Size(Container(pod, container).Resources))
	Annotate(pod, model.KeyOriginalResources, originals)
	return nil
}
