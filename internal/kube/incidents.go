package kube

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// incidentsV1 is one container's part of the annotation tare.sh/incidents. Older releases
// would take a version for a container, so another format needs another annotation.
type incidentsV1 struct {
	Kills []killV1 `json:"kills,omitempty"`
	Hold  holdV1   `json:"hold,omitzero"`
}

type killV1 struct {
	At    time.Time   `json:"at"`
	Limit model.Bytes `json:"limitBytes"`
}

type holdV1 struct {
	Until  time.Time `json:"until"`
	Size   SizeV1    `json:"size"`
	Reason string    `json:"reason"`
}

// Incidents reads what the applier recorded on a pod, by container. It is nil if the annotation is absent or damaged.
// Whoever may edit a pod can write the annotation, so what has no Storable time is dropped.
func Incidents(pod *corev1.Pod) map[string]model.Incidents {
	stored, _ := Annotation[map[string]incidentsV1](pod, model.KeyIncidents)
	if len(stored) == 0 {
		return nil
	}
	all := make(map[string]model.Incidents, len(stored))
	for container, s := range stored {
		var in model.Incidents
		for _, kill := range s.Kills {
			if at := model.Storable(kill.At); !at.IsZero() {
				in.Kills = append(in.Kills, model.Kill{At: at, Limit: kill.Limit})
			}
		}
		if until := model.Storable(s.Hold.Until); !until.IsZero() {
			in.RollbackHold = model.RollbackHold{Until: until, Size: s.Hold.Size.Model(), Reason: s.Hold.Reason}
		}
		all[container] = in
	}
	return all
}

// SetIncidents replaces the annotation, or removes it if the map is empty.
func SetIncidents(pod *corev1.Pod, all map[string]model.Incidents) {
	stored := make(map[string]incidentsV1, len(all))
	for container, in := range all {
		s := incidentsV1{Hold: holdV1{in.RollbackHold.Until, NewSizeV1(in.RollbackHold.Size), in.RollbackHold.Reason}}
		for _, kill := range in.Kills {
			s.Kills = append(s.Kills, killV1(kill))
		}
		stored[container] = s
	}
	Annotate(pod, model.KeyIncidents, stored)
}
