package journal

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/model"
)

// longestMessage keeps a long refusal from bloating etcd.
const longestMessage = 1000

// EventSource is Tare, as the author of an Event.
var EventSource = corev1.EventSource{Component: "tare"}

// Event shows a change, a refusal or a failure to those who use kubectl. It is nil
// for skips and clamps, which are too many for that.
func Event(a *model.Action) *corev1.Event {
	if a.Outcome == model.OutcomeSkipped || a.Outcome == model.OutcomeClamped || a.Regarding.Name == "" {
		return nil
	}
	event := &corev1.Event{
		InvolvedObject: corev1.ObjectReference{
			APIVersion: a.Regarding.APIVersion, Kind: a.Regarding.Kind, Namespace: a.Workload.Namespace, Name: a.Regarding.Name, UID: types.UID(a.Regarding.UID),
		},
		Type:    corev1.EventTypeWarning,
		Reason:  "Tare" + title(a.Type) + title(string(a.Outcome)),
		Message: fmt.Sprintf("%.*s", longestMessage, a.Describe()),
		Source:  EventSource,
	}
	if a.Outcome == model.OutcomeApplied {
		event.Type = corev1.EventTypeNormal
	}
	return event
}

func title(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
