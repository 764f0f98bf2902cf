package kube

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/tare-k8s/tare/internal/model"
)

// KeyKarpenterProvisioner is the label that Karpenter set on its nodes before it had node pools.
const KeyKarpenterProvisioner = "karpenter.sh/provisioner-name"

// Node converts a node. Autoscaled reflects only Karpenter's labels, since
// Cluster Autoscaler leaves no mark on the nodes that it manages. Profile goes by the default label.
func Node(node *corev1.Node, keep []string) model.Node {
	n := model.Node{
		Name:          node.Name,
		Meta:          Meta(node, keep),
		Capacity:      Resources(node.Status.Capacity),
		Allocatable:   Resources(node.Status.Allocatable),
		Unschedulable: node.Spec.Unschedulable,
		Profile:       model.Profile(node.Labels[model.KeyPowerProfile]),
		OldResize:     OldResize(node.Status.NodeInfo.KubeletVersion),
		Autoscaled:    node.Labels[model.KeyKarpenterPool] != "" || node.Labels[KeyKarpenterProvisioner] != "",
	}
	for _, a := range node.Status.Addresses {
		n.Addresses = append(n.Addresses, a.Address)
	}
	return n
}

// OldResize reports whether a Kubernetes version is too old to add or lower a memory limit in place.
func OldResize(gitVersion string) bool {
	v, err := version.ParseGeneric(gitVersion)
	return err == nil && v.LessThan(version.MajorMinor(1, 34))
}
