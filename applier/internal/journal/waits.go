package journal

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/internal/model"
)

// noRoom has the codes under which a raise is refused for lack of room.
var noRoom = []model.Code{model.CodeNodeFull, model.CodeDeferred, model.CodeInfeasible, model.CodeNodeSize, model.CodeQuota, model.CodeNeedsRoom}

// Waits feeds the metric of how long a raise has been waiting for room. It is safe for concurrent use.
type Waits struct {
	clock clock.PassiveClock

	mu sync.Mutex
	// since holds, for each object of each reconciler, when each of its pods began to wait.
	since map[[2]string]map[model.Object]time.Time
}

// NewWaits registers the metric.
func NewWaits(c clock.PassiveClock, registry prometheus.Registerer) *Waits {
	w := &Waits{clock: c, since: map[[2]string]map[model.Object]time.Time{}}
	promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tare_applier_longest_deferral_seconds", Help: "How long the oldest unmet raise has waited for room on its node or in a quota; 0 without one.",
	}, w.longest)
	return w
}

// Observe takes all the actions of a reconciler's pass over an object, and reports whether a raise waits. A wait
// goes on when its cause changes. It began at the action's At, if that is set, or else when it was first seen.
func (w *Waits) Observe(reconciler, object string, pass []model.Action) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	key, waiting := [2]string{reconciler, object}, map[model.Object]time.Time{}
	for i := range pass {
		if a := &pass[i]; a.Outcome == model.OutcomeRefused && slices.Contains(noRoom, a.Code) {
			waiting[a.Regarding] = cmp.Or(w.since[key][a.Regarding], waiting[a.Regarding], a.At, w.clock.Now())
		}
	}
	if w.since[key] = waiting; len(waiting) == 0 {
		delete(w.since, key)
	}
	return len(waiting) > 0
}

func (w *Waits) longest() (seconds float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, pods := range w.since {
		for _, since := range pods {
			seconds = max(seconds, w.clock.Since(since).Seconds())
		}
	}
	return seconds
}
