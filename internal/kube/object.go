package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/tare-k8s/tare/internal/model"
)

// KeyKarpenterProvisioner is the label that Karpenter set on its nodes before it had node pools.
const KeyKarpenterProvisioner = "karpenter.sh/provisioner-name"

// Resources takes CPU and memory from a list, rounded up.
func Resources(list corev1.ResourceList) model.Resources {
	return model.Resources{CPU: model.Millicores(list.Cpu().MilliValue()), Memory: model.Bytes(list.Memory().Value())}
}

// Size converts a container's requests and limits.
func Size(r corev1.ResourceRequirements) model.Size {
	return model.Size{Requests: Resources(r.Requests), Limits: Resources(r.Limits)}
}

// others names the requests and limits that are set besides CPU and memory, in order.
func others(r corev1.ResourceRequirements) []string {
	var names []string
	note := func(prefix string, list corev1.ResourceList) {
		for name := range list {
			if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
				names = append(names, prefix+string(name))
			}
		}
	}
	note("limits.", r.Limits)
	note("requests.", r.Requests)
	slices.Sort(names)
	return names
}

// KeepsLimits reports whether a Kubernetes version is too old to add or lower a memory limit in place.
func KeepsLimits(gitVersion string) bool {
	v, err := version.ParseGeneric(gitVersion)
	return err == nil && v.LessThan(version.MajorMinor(1, 34))
}

// Meta takes the labels and annotations whose keys are in keep.
func Meta(obj metav1.Object, keep []string) model.Meta {
	return model.Meta{Labels: pick(obj.GetLabels(), keep), Annotations: pick(obj.GetAnnotations(), keep)}
}

func pick(all map[string]string, keep []string) map[string]string {
	var kept map[string]string
	for _, key := range keep {
		if value, ok := all[key]; ok {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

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
		KeepsLimits:   KeepsLimits(node.Status.NodeInfo.KubeletVersion),
		Autoscaled:    node.Labels[model.KeyKarpenterPool] != "" || node.Labels[KeyKarpenterProvisioner] != "",
	}
	for _, a := range node.Status.Addresses {
		n.Addresses = append(n.Addresses, a.Address)
	}
	return n
}

// ResourceNamed finds the sized resource that Kubernetes calls name.
func ResourceNamed(name string) (model.Resource, bool) {
	for _, r := range model.AllResources {
		if r.String() == name {
			return r, true
		}
	}
	return 0, false
}
