package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The values of ResourcePolicySpec.Strategy.
const (
	StrategyPrefer   = "prefer"
	StrategyRequired = "required"
)

// ResourcePolicy ranks groups of nodes for some of a namespace's pods, and limits the pods in each.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Strategy,type=string,JSONPath=.spec.strategy
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type ResourcePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ResourcePolicySpec `json:"spec"`
	// +optional
	Status ResourcePolicyStatus `json:"status,omitzero"`
}

// ResourcePolicyList is a list of ResourcePolicies.
//
// +kubebuilder:object:root=true
type ResourcePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ResourcePolicy `json:"items"`
}

// ResourcePolicySpec says which pods go where.
type ResourcePolicySpec struct {
	// PodSelector picks pods in the policy's own namespace. An empty one picks them all.
	PodSelector metav1.LabelSelector `json:"podSelector"`
	// MatchLabelKeys makes a pod count only those that share its values of these labels, such as pod-template-hash.
	// +optional
	MatchLabelKeys []string `json:"matchLabelKeys,omitempty"`
	// +optional
	MatchPolicy MatchPolicy `json:"matchPolicy,omitzero"`
	// Strategy is "required" to keep pods off nodes in no unit, or "prefer" to use those last.
	// +kubebuilder:validation:Enum=prefer;required
	// +kubebuilder:default=prefer
	// +optional
	Strategy string `json:"strategy,omitempty"`
	// Units are tried by falling priority, and then in this order.
	Units []Unit `json:"units"`
}

// MatchPolicy says which of the selected pods count toward a limit.
type MatchPolicy struct {
	// IgnoreTerminatingPod frees a pod's place as soon as it is being deleted.
	// +optional
	IgnoreTerminatingPod bool `json:"ignoreTerminatingPod,omitempty"`
}

// Unit is one kind of node.
type Unit struct {
	// Name is shown in the status and in refusals.
	// +optional
	Name string `json:"name,omitempty"`
	// Priority is 0 if not set. Higher goes first.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Priority *int32 `json:"priority,omitempty"`
	// MaxCount is the most pods on the unit's nodes; no limit if not set.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxCount *int32 `json:"maxCount,omitempty"`
	// NodeSelector picks the unit's nodes. An empty one picks them all.
	NodeSelector metav1.LabelSelector `json:"nodeSelector"`
}

// ResourcePolicyStatus says where the pods are.
type ResourcePolicyStatus struct {
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
