// Package v1alpha1 holds the kinds of joulie.io/v1alpha1: NodeTwin, the state that a node should reach,
// and NodeHardware, what the node is. `make generate` derives the CRDs and the copy methods from it.
//
// +kubebuilder:object:generate=true
// +groupName=joulie.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is Joulie's, so that its users' objects and tools go on working.
var GroupVersion = schema.GroupVersion{Group: "joulie.io", Version: "v1alpha1"}

// NodeNameField selects the objects of one node, whatever they are called.
const NodeNameField = "spec.nodeName"

// AddToScheme registers both kinds and their lists.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &NodeTwin{}, &NodeTwinList{}, &NodeHardware{}, &NodeHardwareList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
