package kube

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/format"
)

// incidentsV1 is the annotation tare.sh/incidents, by container. Older releases
// would take a version for a container, so another format needs another annotation.
type incidentsV1 map[string]format.Incidents

// Incidents reads what the applier recorded on a pod, by container. It is nil if the annotation is absent or damaged.
func Incidents(pod *corev1.Pod) map[string]model.Incidents {
	stored, _ := Annotation[incidentsV1](pod, model.KeyIncidents)
	if len(stored) == 0 {
		return nil
	}
	all := make(map[string]model.Incidents, len(stored))
	for container, incidents := range stored {
		all[container] = incidents.Model()
	}
	return all
}

// SetIncidents replaces the annotation, or removes it if the map is empty.
func SetIncidents(pod *corev1.Pod, all map[string]model.Incidents) {
	stored := make(incidentsV1, len(all))
	for container, incidents := range all {
		stored[container] = format.IncidentsOf(incidents)
	}
	Annotate(pod, model.KeyIncidents, stored)
}
