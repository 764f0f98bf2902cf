package journal

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// routineEvery is how often what is routine for a container gets an Event or a row again.
const routineEvery = 24 * time.Hour

// ordinary reports whether an action is a change of size that a plan asked for. Each has a row. An Event for
// each would double the writes to the API server, and the kubelet announces a resize anyway.
func ordinary(a *model.Action) bool {
	return a.Outcome == model.OutcomeApplied && (a.Type == "resize" || a.Type == "admission")
}

// comesAndGoes reports whether an action is of a rule that follows the plan, which pod_recommendations shows as it stands, or is the wait between two steps of a shrink.
func comesAndGoes(a *model.Action) bool {
	return a.Type == "resize" && (a.Outcome == model.OutcomeClamped || a.Outcome == model.OutcomeSkipped && a.Code == model.CodeCanary)
}

// topic is what is routine for one container.
type topic struct {
	uid, container string
	// code is empty for the Event of a change.
	code model.Code
}
