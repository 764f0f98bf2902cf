package kube

import "github.com/tare-k8s/tare/internal/model"

// SizeV1 is a size as the annotations tare.sh/incidents and tare.sh/resize-state store it.
type SizeV1 struct {
	Requests ResourcesV1 `json:"requests,omitzero"`
	Limits   ResourcesV1 `json:"limits,omitzero"`
}

// ResourcesV1 is the requests or the limits of a SizeV1.
type ResourcesV1 struct {
	CPU    model.Millicores `json:"cpuMillicores,omitempty"`
	Memory model.Bytes      `json:"memoryBytes,omitempty"`
}

// NewSizeV1 converts from the model.
func NewSizeV1(s model.Size) SizeV1 { return SizeV1{ResourcesV1(s.Requests), ResourcesV1(s.Limits)} }

// Model converts to the model.
func (s SizeV1) Model() model.Size {
	return model.Size{Requests: model.Resources(s.Requests), Limits: model.Resources(s.Limits)}
}
