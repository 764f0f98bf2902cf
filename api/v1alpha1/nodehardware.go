package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// How well hardware was recognised.
const (
	QualityExact       = "exact"
	QualityHeuristic   = "heuristic"
	QualityUnavailable = "unavailable"
)

// NodeHardware is what the agent has discovered on one node.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=nodehardwares,scope=Cluster,shortName=nhw
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=.spec.nodeName
// +kubebuilder:printcolumn:name=Node,type=string,JSONPath=.spec.nodeName
// +kubebuilder:printcolumn:name=CPU,type=string,JSONPath=.status.cpu.model
// +kubebuilder:printcolumn:name=Cores,type=integer,JSONPath=.status.cpu.totalCores
// +kubebuilder:printcolumn:name=GPU,type=string,JSONPath=.status.gpu.model
// +kubebuilder:printcolumn:name=GPUs,type=integer,JSONPath=.status.gpu.count
// +kubebuilder:printcolumn:name=Quality,type=string,JSONPath=.status.quality.overall
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type NodeHardware struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodeHardwareSpec `json:"spec"`
	// +optional
	Status NodeHardwareStatus `json:"status,omitzero"`
}

// NodeHardwareList is a list of NodeHardware objects.
//
// +kubebuilder:object:root=true
type NodeHardwareList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeHardware `json:"items"`
}

// NodeHardwareSpec names the node.
type NodeHardwareSpec struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	NodeName string `json:"nodeName"`
}

// NodeHardwareStatus is written by the agent. What is not known is left out.
type NodeHardwareStatus struct {
	CPU                 *CPUInfo             `json:"cpu,omitempty"`
	GPU                 *GPUInfo             `json:"gpu,omitempty"`
	Memory              *Memory              `json:"memory,omitempty"`
	Network             *Network             `json:"network,omitempty"`
	InventoryResolution *InventoryResolution `json:"inventoryResolution,omitempty"`
	Capabilities        *Capabilities        `json:"capabilities,omitempty"`
	Quality             *Quality             `json:"quality,omitempty"`
	UpdatedAt           *metav1.Time         `json:"updatedAt,omitempty"`
}

// Memory is the node's RAM.
type Memory struct {
	// +kubebuilder:validation:Minimum=0
	TotalBytes int64 `json:"totalBytes,omitempty"`
}

// Network is the node's fastest link.
type Network struct {
	LinkClass string `json:"linkClass,omitempty"`
}

// InventoryResolution says which entries of the hardware catalogue describe the node.
type InventoryResolution struct {
	HardwareCatalogKey *CatalogKey `json:"hardwareCatalogKey,omitempty"`
	Exactness          *Exactness  `json:"exactness,omitempty"`
}

// CatalogKey holds keys of the hardware catalogue.
type CatalogKey struct {
	CPU string `json:"cpu,omitempty"`
	GPU string `json:"gpu,omitempty"`
}

// Exactness says how closely each entry matches.
type Exactness struct {
	// +kubebuilder:validation:Enum=exact;proxy;generic
	CPU string `json:"cpu,omitempty"`
	// +kubebuilder:validation:Enum=exact;proxy;generic
	GPU string `json:"gpu,omitempty"`
}

// Capabilities says what the agent can do on the node.
type Capabilities struct {
	// +optional
	CPUControl bool `json:"cpuControl"`
	// +optional
	GPUControl bool `json:"gpuControl"`
	// +optional
	CPUTelemetry bool `json:"cpuTelemetry"`
	// +optional
	GPUTelemetry bool `json:"gpuTelemetry"`
}

// Quality says how far the discovery can be trusted.
type Quality struct {
	// +kubebuilder:validation:Enum=exact;heuristic;unavailable
	Overall string `json:"overall,omitempty"`
	// +optional
	Warnings []string `json:"warnings,omitzero"`
}
