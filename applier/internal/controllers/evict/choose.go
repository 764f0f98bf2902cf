package evict

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// shortage is a node's plan, brought up to date with the pods that have left since.
type shortage struct {
	insufficient model.Resources
	// candidates are in the order of eviction.
	candidates []*model.PodPlan
}

// assess checks a plan against the pods that are still there. It reports false if the
// shortage may be over, so that only a newer plan can tell.
func assess(short model.Resources, pods []*model.PodPlan, present func(*model.PodPlan) bool) (shortage, bool) {
	s := shortage{insufficient: short}
	for _, pod := range pods {
		// The order of a pod in another mode is a preview.
		candidate := pod.Mode == model.ModeApply && pod.EvictionOrder > 0
		switch here := present(pod); {
		case here && candidate:
			s.candidates = append(s.candidates, pod)
		case candidate:
			return s, false
		case !here:
			s.insufficient = less(s.insufficient, pod.Frees)
		}
	}
	slices.SortFunc(s.candidates, func(a, b *model.PodPlan) int { return a.EvictionOrder - b.EvictionOrder })
	return s, s.insufficient != model.Resources{}
}

func less(insufficient, freed model.Resources) model.Resources {
	return model.Resources{CPU: max(insufficient.CPU-freed.CPU, 0), Memory: max(insufficient.Memory-freed.Memory, 0)}
}

// choose picks the first candidates that end the shortage together, or none if those that may go
// can't end it. mayGo is asked once about each pod that would help, and a yes picks the pod.
func (s shortage) choose(mayGo func(*model.PodPlan) bool) []*model.PodPlan {
	var chosen []*model.PodPlan
	insufficient, asPlanned := s.insufficient, true
	for i, pod := range s.candidates {
		helps := slices.ContainsFunc(model.AllResources[:], func(r model.Resource) bool { return pod.EvictFor[r] && insufficient.Get(r) > 0 })
		if !helps || !mayGo(pod) {
			asPlanned = false
			continue
		}
		chosen, insufficient = append(chosen, pod), less(insufficient, pod.Frees)
		// The sum understates pods that shrink the pool only by leaving together. The recommender's own choice is exact.
		lastPlanned := pod.Evict && (i+1 == len(s.candidates) || !s.candidates[i+1].Evict)
		if insufficient == (model.Resources{}) || asPlanned && lastPlanned {
			return chosen
		}
	}
	return nil
}
