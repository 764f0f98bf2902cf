package format

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// runV1 is a run without its workloads and pods.
type runV1 struct {
	At, Through         time.Time
	Strategy            string
	Evict, PowerEnabled bool
	Windows             windows
	Promises            [2]promise
	Nodes               []nodePlan
	Power               []powerPlan
}

func (s *runV1) link(d direction, m *model.Decisions) {
	field(d, &s.At, &m.At)
	field(d, &s.Through, &m.Through)
	field(d, &s.Strategy, &m.Strategy)
	field(d, &s.Evict, &m.Evict)
	field(d, &s.PowerEnabled, &m.PowerEnabled)
	s.Windows.link(d, &m.Windows)
	perResource(d, &s.Promises, &m.Risks, (*promise).link)
	list(d, &s.Nodes, &m.Nodes, (*nodePlan).link)
	list(d, &s.Power, &m.Power, (*powerPlan).link)
}

type windows struct {
	Zone                                 string
	Base                                 model.PerResource[time.Duration]
	MinHistory, LimitHistory, StaleAfter time.Duration
}

func (s *windows) link(d direction, m *model.Windows) {
	field(d, &s.Zone, &m.Zone)
	field(d, &s.Base, &m.Base)
	field(d, &s.MinHistory, &m.MinHistory)
	field(d, &s.LimitHistory, &m.LimitHistory)
	field(d, &s.StaleAfter, &m.StaleAfter)
}

type promise struct {
	Calibrated                                bool
	Risk, Multiplier, Overload                float64
	EvidenceHours, NeededHours, ObservedHours float64
}

func (s *promise) link(d direction, m *model.RiskStatus) {
	field(d, &s.Calibrated, &m.Calibrated)
	field(d, &s.Risk, &m.Risk)
	field(d, &s.Multiplier, &m.Multiplier)
	field(d, &s.Overload, &m.Overload)
	field(d, &s.EvidenceHours, &m.EvidenceHours)
	field(d, &s.NeededHours, &m.NeededHours)
	field(d, &s.ObservedHours, &m.ObservedHours)
}

type nodePlan struct {
	Node                                                 string
	Allocatable, Requested, Planned, Needed, Pool, Short resources
	Fits                                                 bool
	Load                                                 *float64
	LoadAt                                               time.Time
}

func (s *nodePlan) link(d direction, m *model.NodePlan) {
	field(d, &s.Node, &m.Node)
	s.Allocatable.link(d, &m.Allocatable)
	s.Requested.link(d, &m.Requested)
	s.Planned.link(d, &m.Planned)
	s.Needed.link(d, &m.Needed)
	s.Pool.link(d, &m.Pool)
	s.Short.link(d, &m.Short)
	field(d, &s.Fits, &m.Fits)
	field(d, &s.Load, &m.Load)
	field(d, &s.LoadAt, &m.LoadAt)
}

type powerPlan struct {
	Node, Policy, Reason string
	Profile              model.Profile
	Hardware             hardware
	Density              float64
	SensitivePods        int
	Draw                 *draw
	Utilisation          *float64
}

func (s *powerPlan) link(d direction, m *model.PowerPlan) {
	field(d, &s.Node, &m.Node)
	field(d, &s.Policy, &m.Policy)
	field(d, &s.Reason, &m.Reason)
	field(d, &s.Profile, &m.Profile)
	s.Hardware.link(d, &m.Hardware)
	field(d, &s.Density, &m.Density)
	field(d, &s.SensitivePods, &m.SensitivePods)
	optional(d, &s.Draw, &m.Draw, (*draw).link)
	field(d, &s.Utilisation, &m.Utilisation)
}

type draw struct {
	At           time.Time
	Watts, Trend float64
	Source       string
}

func (s *draw) link(d direction, m *model.Draw) {
	field(d, &s.At, &m.At)
	field(d, &s.Watts, &m.Watts)
	field(d, &s.Trend, &m.Trend)
	field(d, &s.Source, &m.Source)
}
