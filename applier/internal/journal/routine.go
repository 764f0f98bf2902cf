package journal

import (
	"maps"
	"sync"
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

// routine remembers what has been said of each container lately. A new leader starts afresh.
type routine struct {
	mu    sync.Mutex
	said  map[topic]time.Time
	swept time.Time
}

type topic struct {
	uid, container string
	// code is empty for the Event of a change.
	code model.Code
}

// due reports whether a topic has not come up for a day, and then notes that it has.
func (r *routine) due(t topic, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.said == nil {
		r.said = map[topic]time.Time{}
	}
	if now.Sub(r.swept) >= time.Hour {
		r.swept = now
		maps.DeleteFunc(r.said, func(_ topic, at time.Time) bool { return now.Sub(at) >= routineEvery })
	}
	if at, said := r.said[t]; said && now.Sub(at) < routineEvery {
		return false
	}
	r.said[t] = now
	return true
}
