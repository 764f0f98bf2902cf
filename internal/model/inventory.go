package model

import "time"

// Inventory is the state of a cluster's objects at one moment.
type Inventory struct {
	// At is that of the oldest part, if shards read it.
	At         time.Time
	Pods       []Pod
	Nodes      []Node
	Namespaces []Namespace
	// Owners holds the controllers that have a kept label or annotation, or that Tare may not read.
	Owners []Owner
	// Templates shows what the next pod will be like, for workloads that have no active one. These have no name and no node.
	Templates []Pod
}

// Node is what sizing needs to know of a node.
type Node struct {
	Name string `json:"name"`
	Meta
	Capacity      Resources `json:"capacity,omitzero"`
	Allocatable   Resources `json:"allocatable,omitzero"`
	Addresses     []string  `json:"addresses,omitempty"`
	Unschedulable bool      `json:"unschedulable,omitempty"`
	// Hardware is from the node's NodeHardware, else from its labels and resources.
	Hardware Hardware `json:"hardware,omitzero"`
	// Profile is the value of the profile label, whichever key is configured for it.
	Profile Profile `json:"profile,omitempty"`
	// KeepsLimits is true if the kubelet is too old to add or lower a memory limit in place.
	KeepsLimits bool `json:"keepsLimits,omitempty"`
	// Autoscaled is true if Karpenter or Cluster Autoscaler may remove the node.
	Autoscaled bool `json:"autoscaled,omitempty"`
}

// Capped reports whether the node runs under an eco power cap.
func (n *Node) Capped() bool { return n.Profile == ProfileEco }

// Owner is a controller at any level above a pod.
type Owner struct {
	Namespace string `json:"namespace"`
	Ref
	Meta
	// Forbidden is true if Tare may not read it, so that Meta is unknown.
	Forbidden bool `json:"forbidden,omitempty"`
}

// Namespace is a namespace with the objects in it that restrict sizing.
type Namespace struct {
	Name string `json:"name"`
	Meta
	HPAs        []HPA        `json:"hpas,omitempty"`
	VPAs        []VPA        `json:"vpas,omitempty"`
	LimitRanges []LimitRange `json:"limitRanges,omitempty"`
	Quotas      []Quota      `json:"quotas,omitempty"`
	// Missing lists what the collector knows that it could not read.
	Missing []MissingInput `json:"missing,omitempty"`
}

// MissingInput is an input that could not be read. What it would have protected is left as it is.
type MissingInput struct {
	// Text names the metric or label, and says what it would have told.
	Text string `json:"text"`
	// Target is the pod or the owner that it bears on; zero for the whole namespace.
	Target    Ref               `json:"target,omitzero"`
	Resources PerResource[bool] `json:"resources,omitzero"`
}

// HPA is one utilisation target of a HorizontalPodAutoscaler. Targets on absolute
// values don't depend on requests, and are left out.
type HPA struct {
	Name     string   `json:"name"`
	Target   Ref      `json:"target"`
	Resource Resource `json:"resource"`
	// Container is set for a ContainerResource metric.
	Container string `json:"container,omitempty"`
}

// VPA is a VerticalPodAutoscaler whose update mode is not Off.
type VPA struct {
	Name   string `json:"name"`
	Target Ref    `json:"target"`
}

// LimitRange is one Container or Pod item of a LimitRange.
type LimitRange struct {
	Name string `json:"name"`
	// PerPod is true for an item of type Pod.
	PerPod bool      `json:"perPod,omitempty"`
	Min    Resources `json:"min,omitzero"`
	Max    Resources `json:"max,omitzero"`
	// Default holds defaultRequest and default.
	Default Size `json:"default,omitzero"`
	// OtherDefaults names the defaults for other resources, as in Container.Others.
	OtherDefaults []string `json:"otherDefaults,omitempty"`
	// MaxRatioMilli is maxLimitRequestRatio in thousandths; 0 if unset.
	MaxRatioMilli PerResource[int64] `json:"maxRatioMilli,omitzero"`
}

// Quota says which values a ResourceQuota counts. Its scopes are ignored, which errs on the safe side.
type Quota struct {
	Name     string            `json:"name"`
	Requests PerResource[bool] `json:"requests,omitzero"`
	Limits   PerResource[bool] `json:"limits,omitzero"`
}
