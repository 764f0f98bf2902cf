package podsize

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/model"
)

func withStoredState(text string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"tare.sh/resize-state": text}}}
}

// The annotation is what the first release writes, and never changes.
func TestAStoredStateOpens(t *testing.T) {
	const sized = `{"requests":{"cpuMillicores":1,"memoryBytes":2},"limits":{"cpuMillicores":3,"memoryBytes":4}}`
	got := StateOf(withStoredState(`{
		"step":{"at":"2025-03-01T12:00:00Z","canary":true,"before":{"app":{"size":` + sized + `,"restarts":5,"pressure":6,"restarting":true}}},
		"refusal":{"count":7,"until":"2025-03-01T13:00:00Z","raised":{"cpuMillicores":8,"memoryBytes":9},"sizes":[` + sized + `]},
		"reverted":true,"raises":{"app":{"fromBytes":10,"restarts":11,"sentBytes":12,"sentIn":13}}}`))
	noon := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	size := model.Size{Requests: model.Resources{CPU: 1, Memory: 2}, Limits: model.Resources{CPU: 3, Memory: 4}}
	want := State{
		Step:     Step{At: noon, Canary: true, Before: map[string]Before{"app": {Size: size, Restarts: 5, CPUStall: 6, Restarting: true}}},
		Refusal:  Refusal{Count: 7, Until: noon.Add(time.Hour), Raised: model.Resources{CPU: 8, Memory: 9}, Sizes: []model.Size{size}},
		Reverted: true, Raises: map[string]Raise{"app": {From: 10, Restarts: 11, Sent: 12, SentIn: 13}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStateWithOddTimesCanBeStoredAgain(t *testing.T) {
	pod := withStoredState(`{"step":{"at":"2025-03-02T00:00:00+24:00"},"refusal":{"count":1,"until":"9999-12-31T23:00:00-24:00"}}`)
	StateOf(pod).Save(pod)
	want := State{Step: Step{At: time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)}, Refusal: Refusal{Count: 1}}
	if diff := cmp.Diff(want, StateOf(pod)); diff != "" {
		t.Error(diff)
	}
}

func TestEveryFieldOfAStateIsWrittenAsItWasRead(t *testing.T) {
	const sized = `{"requests":{"cpuMillicores":1,"memoryBytes":2},"limits":{"cpuMillicores":3,"memoryBytes":4}}`
	const stored = `{"step":{"at":"2025-03-01T12:00:00Z","canary":true,"before":{"app":{"size":` + sized + `,"restarts":5,"pressure":6,"restarting":true}}},` +
		`"refusal":{"count":7,"until":"2025-03-01T13:00:00Z","message":"no","raised":{"cpuMillicores":8,"memoryBytes":9},"pinned":[true,false],"swaps":true,"sizes":[` + sized + `]},` +
		`"reverted":true,"reverting":{"app":` + sized + `},"raises":{"app":{"fromBytes":10,"restarts":11,"sentBytes":12,"sentIn":13}}}`
	var pod corev1.Pod
	StateOf(withStoredState(stored)).Save(&pod)
	if diff := cmp.Diff(stored, pod.Annotations["tare.sh/resize-state"]); diff != "" {
		t.Error(diff)
	}
}
