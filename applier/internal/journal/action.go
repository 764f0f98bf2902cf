package journal

import (
	"slices"
	"sync"

	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
)

// About makes an action about a container of a pod, or about the whole pod if container is empty.
func About(pod *model.Pod, container, actionType string, outcome model.Outcome, why model.Note) model.Action {
	return model.Action{
		Type: actionType, Outcome: outcome, Code: why.Code, Reason: why.Text,
		Workload: pod.Workload(), Pod: pod.Name, Container: container, Node: pod.Node,
		Regarding: model.Object{APIVersion: "v1", Kind: model.KindPod, Name: pod.Name, UID: pod.UID},
	}
}

// Notes makes an action for each rule that stopped or adjusted a container's size.
func Notes(p *guard.Proposal, actionType string) []model.Action {
	var actions []model.Action
	for _, c := range p.Containers {
		for _, note := range c.Notes {
			action := About(p.Pod, c.Name, actionType, model.OutcomeClamped, note)
			if action.Before = c.From.Values(); note.Skip {
				action.Outcome = model.OutcomeSkipped
			}
			actions = append(actions, action)
		}
	}
	return actions
}

// Standing remembers the skips, clamps and refusals that a reconciler last reported
// for each of its objects, so that a lasting cause is recorded once and not on every pass.
type Standing struct {
	mu     sync.Mutex
	causes map[string]map[cause]bool
}

type cause struct {
	namespace, pod, container, node, actionType string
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
		c := cause{a.Workload.Namespace, a.Pod, a.Container, a.Node, a.Type, a.Code}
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
