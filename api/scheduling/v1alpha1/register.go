// Package v1alpha1 holds ResourcePolicy, of scheduling.sigs.x-k8s.io/v1alpha1: where a namespace's pods go, and how many.
// `make generate` derives the CRD and the copy methods from it.
//
// +kubebuilder:object:generate=true
// +groupName=scheduling.sigs.x-k8s.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is that of the scheduler-plugins proposal, so that objects written for it load.
var GroupVersion = schema.GroupVersion{Group: "scheduling.sigs.x-k8s.io", Version: "v1alpha1"}

// AddToScheme registers the kind and its list.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &ResourcePolicy{}, &ResourcePolicyList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
