package journal

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// About makes an action about a container of a pod, or about the whole pod if container is empty.
func About(pod *model.Pod, container, actionType string, outcome model.Outcome, why model.Note) model.Action {
	return model.Action{
		Type: actionType, Outcome: outcome, Code: why.Code, Reason: why.Text,
		Workload: pod.Workload(), Pod: pod.Name, Container: container, Node: pod.Node,
	}
}

// Values flattens a size for Action.Before and After. What is not set is left out.
func Values(s model.Size) map[string]int64 {
	values := map[string]int64{}
	for key, v := range map[string]int64{
		"cpu_request_millicores": int64(s.Requests.CPU), "cpu_limit_millicores": int64(s.Limits.CPU),
		"memory_request_bytes": int64(s.Requests.Memory), "memory_limit_bytes": int64(s.Limits.Memory),
	} {
		if v != 0 {
			values[key] = v
		}
	}
	return values
}

// Standing remembers the skips and refusals that one reconciler last reported
// for one object, so that a lasting cause is recorded once and not on every pass.
type Standing struct{ causes map[cause]bool }

type cause struct {
	namespace, pod, container, actionType string
	code                                  model.Code
}

// News replaces the standing causes with those of a pass, and returns its actions that are new.
func (s *Standing) News(pass []model.Action) []model.Action {
	before := s.causes
	s.causes = map[cause]bool{}
	return slices.DeleteFunc(pass, func(a model.Action) bool {
		if a.Outcome == model.OutcomeApplied {
			return false
		}
		c := cause{a.Workload.Namespace, a.Pod, a.Container, a.Type, a.Code}
		known := before[c] || s.causes[c]
		s.causes[c] = true
		return known
	})
}
