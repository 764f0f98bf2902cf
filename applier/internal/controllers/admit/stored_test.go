package admit

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// The annotation is what the first release writes, and never changes.
func TestAStoredPlacementOpens(t *testing.T) {
	var pod corev1.Pod
	pod.Annotations = map[string]string{"tare.sh/admitted-placement": `{"policy":"tiers","offEco":true,"scheduler":"second"}`}
	got, err := kube.Annotation[steeringV1](&pod, model.KeyAdmittedPlacement)
	if want := (steeringV1{Policy: "tiers", OffEco: true, Scheduler: "second"}); err != nil || got != want {
		t.Errorf("got %#v and %v, want %#v", got, err, want)
	}
}
