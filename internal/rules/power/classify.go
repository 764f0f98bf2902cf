// Package power divides nodes into performance and eco: it classifies pods, knows
// hardware models and holds the policies. Only LoadCatalog reads anything.
package power

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// profiles is the set of profiles that a pod may run on.
type profiles uint8

const (
	onPerformance profiles = 1 << iota
	onEco
	onBoth = onPerformance | onEco
)

var profileNamed = map[string]profiles{
	string(model.ProfilePerformance): onPerformance,
	string(model.ProfileDraining):    onPerformance,
	string(model.ProfileEco):         onEco,
}

// Classify reads from a pod's node selector and required affinity which values of the profile label it accepts.
func Classify(spec *corev1.PodSpec, profileLabel string) model.PowerClass {
	allowed := onBoth
	if value, ok := spec.NodeSelector[profileLabel]; ok {
		allowed = profileNamed[value]
	}
	if required := RequiredAffinity(spec); required != nil {
		allowed &= byTerms(required.NodeSelectorTerms, profileLabel)
	}
	switch allowed {
	case onBoth:
		return model.ClassGeneral
	case onPerformance:
		return model.ClassPerformanceOnly
	case onEco:
		return model.ClassEcoOnly
	}
	return model.ClassUnknown
}

// RequiredAffinity is the only part of a pod's affinity that Classify reads; nil if there is none.
func RequiredAffinity(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// byTerms is empty if any term can't be understood, which makes the pod unknown.
func byTerms(terms []corev1.NodeSelectorTerm, label string) (union profiles) {
	for _, term := range terms {
		allowed := onBoth
		for _, expression := range term.MatchExpressions {
			if expression.Key != label {
				continue
			}
			matched, understood := byExpression(expression)
			if !understood {
				return 0
			}
			allowed &= matched
		}
		union |= allowed
	}
	return union
}

func byExpression(e corev1.NodeSelectorRequirement) (matched profiles, understood bool) {
	switch e.Operator {
	case corev1.NodeSelectorOpExists:
		return onBoth, true
	case corev1.NodeSelectorOpDoesNotExist:
		return 0, true
	case corev1.NodeSelectorOpIn:
		for _, value := range e.Values {
			if profileNamed[value] == 0 {
				return 0, false
			}
			matched |= profileNamed[value]
		}
		return matched, true
	case corev1.NodeSelectorOpNotIn:
		matched = onBoth
		for _, value := range e.Values {
			// A pod that shuns draining nodes can still run on the other performance nodes.
			if value != string(model.ProfileDraining) {
				matched &^= profileNamed[value]
			}
		}
		return matched, true
	}
	return 0, false
}
