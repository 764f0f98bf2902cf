package format

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

type incidents struct {
	Kills []kill `json:"kills,omitempty"`
	Hold  hold   `json:"hold,omitzero"`
}

func (s *incidents) link(d direction, m *model.Incidents) {
	list(d, &s.Kills, &m.Kills, (*kill).link)
	s.Hold.link(d, &m.RollbackHold)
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
