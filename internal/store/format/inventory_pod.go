package format

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

type podV1 struct {
	versioned
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid,omitempty"`
	Node      string `json:"node,omitempty"`
	meta
	Owners        []ref            `json:"owners,omitempty"`
	WorkloadName  string           `json:"workloadName,omitempty"`
	Static        bool             `json:"static,omitempty"`
	Phase         model.Phase      `json:"phase"`
	Terminating   bool             `json:"terminating,omitempty"`
	QoS           model.QoSClass   `json:"qos"`
	Created       time.Time        `json:"created,omitzero"`
	ReadySince    time.Time        `json:"readySince,omitzero"`
	ResizedByHand time.Time        `json:"resizedByHand,omitzero"`
	Containers    []container      `json:"containers"`
	Init          []container      `json:"init,omitempty"`
	Overhead      resources        `json:"overhead,omitzero"`
	PodLevel      *size            `json:"podLevel,omitempty"`
	Windows       bool             `json:"windows,omitempty"`
	PowerClass    model.PowerClass `json:"powerClass,omitempty"`
	ZeroLimit     bool             `json:"zeroLimit,omitempty"`
	NoResize      bool             `json:"noResize,omitempty"`
}

func (s *podV1) link(d direction, m *model.Pod) {
	field(d, &s.Namespace, &m.Namespace)
	field(d, &s.Name, &m.Name)
	field(d, &s.UID, &m.UID)
	field(d, &s.Node, &m.Node)
	s.meta.link(d, &m.Meta)
	list(d, &s.Owners, &m.Owners, (*ref).link)
	field(d, &s.WorkloadName, &m.WorkloadName)
	field(d, &s.Static, &m.Static)
	field(d, &s.Phase, &m.Phase)
	field(d, &s.Terminating, &m.Terminating)
	field(d, &s.QoS, &m.QoS)
	field(d, &s.Created, &m.Created)
	field(d, &s.ReadySince, &m.ReadySince)
	field(d, &s.ResizedByHand, &m.ResizedByHand)
	list(d, &s.Containers, &m.Containers, (*container).link)
	list(d, &s.Init, &m.Init, (*container).link)
	s.Overhead.link(d, &m.Overhead)
	optional(d, &s.PodLevel, &m.PodLevel, (*size).link)
	field(d, &s.Windows, &m.Windows)
	field(d, &s.PowerClass, &m.PowerClass)
	field(d, &s.ZeroLimit, &m.ZeroLimit)
	field(d, &s.NoResize, &m.NoResize)
}

type container struct {
	Name             string                  `json:"name"`
	Image            string                  `json:"image,omitempty"`
	Sidecar          bool                    `json:"sidecar,omitempty"`
	Current          size                    `json:"current,omitzero"`
	Declared         size                    `json:"declared,omitzero"`
	RestartsOnResize model.PerResource[bool] `json:"restartsOnResize,omitzero"`
	ReadsLimit       model.PerResource[bool] `json:"readsLimit,omitzero"`
	MemoryCeiling    model.Bytes             `json:"memoryCeiling,omitempty"`
	Others           []string                `json:"others,omitempty"`
	Incidents        incidents               `json:"incidents,omitzero"`
	SidecarsBefore   int                     `json:"sidecarsBefore,omitempty"`
}

func (s *container) link(d direction, m *model.Container) {
	field(d, &s.Name, &m.Name)
	field(d, &s.Image, &m.Image)
	field(d, &s.Sidecar, &m.Sidecar)
	s.Current.link(d, &m.Current)
	s.Declared.link(d, &m.Declared)
	field(d, &s.RestartsOnResize, &m.RestartsOnResize)
	field(d, &s.ReadsLimit, &m.ReadsLimit)
	field(d, &s.MemoryCeiling, &m.MemoryCeiling)
	field(d, &s.Others, &m.Others)
	s.Incidents.link(d, &m.Incidents)
	field(d, &s.SidecarsBefore, &m.SidecarsBefore)
}
