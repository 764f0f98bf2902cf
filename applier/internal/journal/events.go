package journal

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/model"
)

// longestNote is the API server's limit on an Event's note.
const longestNote = 1024

// announce shows a change, a refusal or a failure as a Kubernetes Event. Skips and clamps are too many for that.
func (j *Journal) announce(a *model.Action) {
	if a.Outcome == model.OutcomeSkipped || a.Outcome == model.OutcomeClamped || a.Regarding.Name == "" {
		return
	}
	kind := corev1.EventTypeWarning
	if a.Outcome == model.OutcomeApplied {
		kind = corev1.EventTypeNormal
	}
	regarding := &corev1.ObjectReference{
		APIVersion: a.Regarding.APIVersion, Kind: a.Regarding.Kind, Namespace: a.Workload.Namespace, Name: a.Regarding.Name, UID: types.UID(a.Regarding.UID),
	}
	j.events.Event(regarding, kind, "Tare"+title(a.Type)+title(string(a.Outcome)), strings.ToValidUTF8(fmt.Sprintf("%.*s", longestNote, a.Describe()), ""))
}

func title(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
