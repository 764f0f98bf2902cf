package format

import "github.com/tare-k8s/tare/internal/model"

// The formats of the inventory's objects.
var (
	Pod       = asJSON((*podV1).link)
	Node      = asJSON((*nodeV1).link)
	Owner     = asJSON((*ownerV1).link)
	Namespace = asJSON((*namespaceV1).link)
)

type meta struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func (s *meta) link(d direction, m *model.Meta) {
	field(d, &s.Labels, &m.Labels)
	field(d, &s.Annotations, &m.Annotations)
}

type nodeV1 struct {
	versioned
	Name string `json:"name"`
	meta
	Capacity      resources     `json:"capacity,omitzero"`
	Allocatable   resources     `json:"allocatable,omitzero"`
	Addresses     []string      `json:"addresses,omitempty"`
	Unschedulable bool          `json:"unschedulable,omitempty"`
	Hardware      hardware      `json:"hardware,omitzero"`
	Profile       model.Profile `json:"profile,omitempty"`
	KeepsLimits   bool          `json:"keepsLimits,omitempty"`
	Autoscaled    bool          `json:"autoscaled,omitempty"`
}

func (s *nodeV1) link(d direction, m *model.Node) {
	field(d, &s.Name, &m.Name)
	s.meta.link(d, &m.Meta)
	s.Capacity.link(d, &m.Capacity)
	s.Allocatable.link(d, &m.Allocatable)
	field(d, &s.Addresses, &m.Addresses)
	field(d, &s.Unschedulable, &m.Unschedulable)
	s.Hardware.link(d, &m.Hardware)
	field(d, &s.Profile, &m.Profile)
	field(d, &s.KeepsLimits, &m.OldResize)
	field(d, &s.Autoscaled, &m.Autoscaled)
}

type ownerV1 struct {
	versioned
	Namespace string `json:"namespace"`
	ref
	meta
	Forbidden bool `json:"forbidden,omitempty"`
}

func (s *ownerV1) link(d direction, m *model.Owner) {
	field(d, &s.Namespace, &m.Namespace)
	s.ref.link(d, &m.Ref)
	s.meta.link(d, &m.Meta)
	field(d, &s.Forbidden, &m.Forbidden)
}

type namespaceV1 struct {
	versioned
	Name string `json:"name"`
	meta
	HPAs        []hpa          `json:"hpas,omitempty"`
	VPAs        []vpa          `json:"vpas,omitempty"`
	LimitRanges []limitRange   `json:"limitRanges,omitempty"`
	Quotas      []quota        `json:"quotas,omitempty"`
	Missing     []missingInput `json:"missing,omitempty"`
}

func (s *namespaceV1) link(d direction, m *model.Namespace) {
	field(d, &s.Name, &m.Name)
	s.meta.link(d, &m.Meta)
	list(d, &s.HPAs, &m.HPAs, (*hpa).link)
	list(d, &s.VPAs, &m.VPAs, (*vpa).link)
	list(d, &s.LimitRanges, &m.LimitRanges, (*limitRange).link)
	list(d, &s.Quotas, &m.Quotas, (*quota).link)
	list(d, &s.Missing, &m.Missing, (*missingInput).link)
}

type hpa struct {
	Name      string         `json:"name"`
	Target    ref            `json:"target"`
	Resource  model.Resource `json:"resource"`
	Container string         `json:"container,omitempty"`
}

func (s *hpa) link(d direction, m *model.HPA) {
	field(d, &s.Name, &m.Name)
	s.Target.link(d, &m.Target)
	field(d, &s.Resource, &m.Resource)
	field(d, &s.Container, &m.Container)
}

type vpa struct {
	Name   string `json:"name"`
	Target ref    `json:"target"`
}

func (s *vpa) link(d direction, m *model.VPA) {
	field(d, &s.Name, &m.Name)
	s.Target.link(d, &m.Target)
}

type limitRange struct {
	Name          string                   `json:"name"`
	PerPod        bool                     `json:"perPod,omitempty"`
	Min           resources                `json:"min,omitzero"`
	Max           resources                `json:"max,omitzero"`
	Default       size                     `json:"default,omitzero"`
	OtherDefaults []string                 `json:"otherDefaults,omitempty"`
	MaxRatioMilli model.PerResource[int64] `json:"maxRatioMilli,omitzero"`
}

func (s *limitRange) link(d direction, m *model.LimitRange) {
	field(d, &s.Name, &m.Name)
	field(d, &s.PerPod, &m.PerPod)
	s.Min.link(d, &m.Min)
	s.Max.link(d, &m.Max)
	s.Default.link(d, &m.Default)
	field(d, &s.OtherDefaults, &m.OtherDefaults)
	field(d, &s.MaxRatioMilli, &m.MaxRatioMilli)
}

type quota struct {
	Name     string                  `json:"name"`
	Requests model.PerResource[bool] `json:"requests,omitzero"`
	Limits   model.PerResource[bool] `json:"limits,omitzero"`
}

func (s *quota) link(d direction, m *model.Quota) {
	field(d, &s.Name, &m.Name)
	field(d, &s.Requests, &m.Requests)
	field(d, &s.Limits, &m.Limits)
}

type missingInput struct {
	Text      string                  `json:"text"`
	Target    ref                     `json:"target,omitzero"`
	Resources model.PerResource[bool] `json:"resources,omitzero"`
}

func (s *missingInput) link(d direction, m *model.MissingInput) {
	field(d, &s.Text, &m.Text)
	s.Target.link(d, &m.Target)
	field(d, &s.Resources, &m.Resources)
}
