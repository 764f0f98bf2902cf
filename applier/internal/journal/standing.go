package journal

import (
	"slices"
	"sync"

	"github.com/tare-k8s/tare/internal/model"
)

// Standing remembers the skips, clamps and refusals that a reconciler last reported
// for each of its objects, so that a lasting cause is recorded once and not on every pass.
type Standing struct {
	mu     sync.Mutex
	causes map[string]map[cause]bool
}

type cause struct {
	namespace, pod, container, node, actionType string
	outcome                                     model.Outcome
	code                                        model.Code
}

// News replaces an object's standing causes with those of a pass, and returns its actions that are new.
func (s *Standing) News(object string, pass []model.Action) []model.Action {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, now := s.causes[object], map[cause]bool{}
	news := slices.DeleteFunc(pass, func(a model.Action) bool {
		if a.Outcome == model.OutcomeApplied {
			return false
		}
		c := cause{a.Workload.Namespace, a.Pod, a.Container, a.Node, a.Type, a.Outcome, a.Code}
		known := before[c] || now[c]
		now[c] = true
		return known
	})
	if s.causes == nil {
		s.causes = map[string]map[cause]bool{}
	}
	if s.causes[object] = now; len(now) == 0 {
		delete(s.causes, object)
	}
	return news
}
