package identity

import (
	"slices"
	"strings"

	"github.com/tare-k8s/tare/internal/model"
)

// successors finds the workload of now for history that was stored under another name: under a pod's
// topmost owner, as the first stored format had it, or without the API group, which kube-state-metrics lacks.
type successors struct {
	present map[model.Workload]bool
	// beneath lists the workloads of now under each of those earlier names.
	beneath map[model.Workload][]model.Ref
}

func findSuccessors(inv *model.Inventory) successors {
	s := successors{present: map[model.Workload]bool{}, beneath: map[model.Workload][]model.Ref{}}
	for _, pods := range [][]model.Pod{inv.Pods, inv.Templates} {
		for i := range pods {
			pod := &pods[i]
			w := pod.Workload()
			s.present[w] = true
			for _, owner := range pod.Owners {
				owner.Group = ""
				earlier := owner.In(pod.Namespace)
				if earlier != w && !model.TakesTemplateFrom(owner.Kind, w.Kind) && !slices.Contains(s.beneath[earlier], w.Ref()) {
					s.beneath[earlier] = append(s.beneath[earlier], w.Ref())
				}
			}
		}
	}
	return s
}

// longestPrefix is as much of its controller's name as a generated pod name keeps.
const longestPrefix = 58

// adopt moves the series of a pod that is gone. Under an operator, the pod's name is
// all that is left to tell by which of the operator's workloads it was made.
func (s successors) adopt(key model.SeriesKey, l model.Lineage) model.Lineage {
	stored := l.Workload
	if l.Controller == stored.Kind && s.present[stored.In(key.Namespace)] {
		return l
	}
	var best model.Ref
	for _, w := range s.beneath[stored.In(key.Namespace)] {
		same := w.Kind == stored.Kind && w.Name == stored.Name
		couldMake := w.Kind == l.Controller || model.TakesTemplateFrom(l.Controller, w.Kind)
		prefix := w.Name + "-"
		named := strings.HasPrefix(key.Pod, prefix[:min(len(prefix), longestPrefix)])
		if (same || couldMake && named) && len(w.Name) > len(best.Name) {
			best, l.Workload = w, w
		}
	}
	return l
}
