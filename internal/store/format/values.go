package format

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// These are parts of several formats. A run's document stores the names of their fields, and the others their JSON keys.

type resources struct {
	CPU    model.Millicores `json:"cpuMillicores,omitempty"`
	Memory model.Bytes      `json:"memoryBytes,omitempty"`
}

func (s *resources) link(d direction, m *model.Resources) {
	field(d, &s.CPU, &m.CPU)
	field(d, &s.Memory, &m.Memory)
}

type size struct {
	Requests resources `json:"requests,omitzero"`
	Limits   resources `json:"limits,omitzero"`
}

func (s *size) link(d direction, m *model.Size) {
	s.Requests.link(d, &m.Requests)
	s.Limits.link(d, &m.Limits)
}

type ref struct {
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Group string `json:"group,omitempty"`
}

func (s *ref) link(d direction, m *model.Ref) {
	field(d, &s.Kind, &m.Kind)
	field(d, &s.Name, &m.Name)
	field(d, &s.Group, &m.Group)
}

type template struct {
	Known        bool                         `json:"known,omitempty"`
	Declared     size                         `json:"declared,omitzero"`
	Raised       model.PerResource[time.Time] `json:"raised,omitzero"`
	Image        string                       `json:"image,omitempty"`
	ImageSince   time.Time                    `json:"imageSince,omitzero"`
	ImageWaiting bool                         `json:"imageWaiting,omitempty"`
}

func (s *template) link(d direction, m *model.Template) {
	field(d, &s.Known, &m.Known)
	s.Declared.link(d, &m.Declared)
	field(d, &s.Raised, &m.Raised)
	field(d, &s.Image, &m.Image)
	field(d, &s.ImageSince, &m.ImageSince)
	field(d, &s.ImageWaiting, &m.ImageWaiting)
}

type hardware struct {
	CPU   devices `json:"cpu,omitzero"`
	GPU   devices `json:"gpu,omitzero"`
	Cores int     `json:"cores,omitempty"`
}

func (s *hardware) link(d direction, m *model.Hardware) {
	s.CPU.link(d, &m.CPU)
	s.GPU.link(d, &m.GPU)
	field(d, &s.Cores, &m.Cores)
}

type devices struct {
	RawModel string  `json:"rawModel,omitempty"`
	Model    string  `json:"model,omitempty"`
	Count    int     `json:"count,omitempty"`
	MinWatts float64 `json:"minWatts,omitempty"`
	MaxWatts float64 `json:"maxWatts,omitempty"`
}

func (s *devices) link(d direction, m *model.Devices) {
	field(d, &s.RawModel, &m.RawModel)
	field(d, &s.Model, &m.Model)
	field(d, &s.Count, &m.Count)
	field(d, &s.MinWatts, &m.MinWatts)
	field(d, &s.MaxWatts, &m.MaxWatts)
}
