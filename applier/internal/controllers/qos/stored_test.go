package qos

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The ConfigMap is what the first release writes, and never changes.
func TestAStoredCopyOpensAndIsWrittenTheSame(t *testing.T) {
	stored := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "tare-qos-last-valid", Annotations: map[string]string{"tare.sh/source-uid": "uid"}},
		Data:       map[string]string{"colocation-config": "{}"},
	}
	opened := openCopy(stored)
	if opened.source != "uid" || opened.data["colocation-config"] != "{}" {
		t.Errorf("opened %+v", opened)
	}
	if diff := cmp.Diff(stored, opened.configMap()); diff != "" {
		t.Error(diff)
	}
}
