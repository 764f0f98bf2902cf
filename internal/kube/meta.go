package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// Meta takes the labels and annotations whose keys are in keep.
func Meta(obj metav1.Object, keep []string) model.Meta {
	return model.Meta{Labels: pick(obj.GetLabels(), keep), Annotations: pick(obj.GetAnnotations(), keep)}
}

func pick(all map[string]string, keep []string) map[string]string {
	var kept map[string]string
	for _, key := range keep {
		if value, ok := all[key]; ok {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}
