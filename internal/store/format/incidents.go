package format

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// Incidents is version 1 of a container's incidents, in the database and in its pod's annotation.
type Incidents struct {
	Kills []kill `json:"kills,omitempty"`
	Hold  hold   `json:"hold,omitzero"`
}

func (s *Incidents) link(d direction, m *model.Incidents) {
	list(d, &s.Kills, &m.Kills, (*kill).link)
	s.Hold.link(d, &m.RollbackHold)
	if d == toModel {
		dropUnstorable(m)
	}
}

// IncidentsOf converts from the model.
func IncidentsOf(m model.Incidents) (s Incidents) {
	s.link(fromModel, &m)
	return s
}

// Model converts to the model.
func (s *Incidents) Model() (m model.Incidents) {
	s.link(toModel, &m)
	return m
}

// dropUnstorable drops what has a time that Go would refuse to encode, since whoever may edit a pod can write the annotation.
func dropUnstorable(m *model.Incidents) {
	for i := range m.Kills {
		m.Kills[i].At = model.Storable(m.Kills[i].At)
	}
	m.Kills = slices.DeleteFunc(m.Kills, func(k model.Kill) bool { return k.At.IsZero() })
	if m.RollbackHold.Until = model.Storable(m.RollbackHold.Until); m.RollbackHold.Until.IsZero() {
		m.RollbackHold = model.RollbackHold{}
	}
}

type kill struct {
	At    time.Time   `json:"at"`
	Limit model.Bytes `json:"limitBytes"`
}

func (s *kill) link(d direction, m *model.Kill) {
	field(d, &s.At, &m.At)
	field(d, &s.Limit, &m.Limit)
}

type hold struct {
	Until  time.Time `json:"until"`
	Size   size      `json:"size"`
	Reason string    `json:"reason"`
}

func (s *hold) link(d direction, m *model.RollbackHold) {
	field(d, &s.Until, &m.Until)
	s.Size.link(d, &m.Size)
	field(d, &s.Reason, &m.Reason)
}
