package cost

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
)

// The labels of Karpenter, EKS, GKE, AKS and kOps. The first that is set counts.
var (
	poolLabels = []string{
		model.KeyKarpenterPool, "karpenter.sh/provisioner-name", "eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
		"cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "agentpool", "kops.k8s.io/instancegroup",
	}
	typeLabels     = []string{corev1.LabelInstanceTypeStable, corev1.LabelInstanceType}
	capacityLabels = []string{
		"karpenter.sh/capacity-type", "eks.amazonaws.com/capacityType", "cloud.google.com/gke-provisioning",
		"kubernetes.azure.com/scalesetpriority", "kubernetes.azure.com/priority",
	}
	spotLabels = []string{"cloud.google.com/gke-spot", "cloud.google.com/gke-preemptible"}
)

const (
	computeTypeLabel = "eks.amazonaws.com/compute-type"
	virtualLabel     = "type"
	virtualTaint     = "virtual-kubelet.io/provider"
	controlPlane     = "control-plane"
)

// NodeLabels lists those that a bill reads. kube-state-metrics has to be asked for each.
func NodeLabels() []string {
	return slices.Concat(poolLabels, typeLabels, capacityLabels, spotLabels, []string{
		corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone, corev1.LabelArchStable, corev1.LabelOSStable, computeTypeLabel, virtualLabel,
	})
}

func firstLabel(node *corev1.Node, keys []string) (value string) {
	for _, key := range keys {
		value = cmp.Or(value, node.Labels[key])
	}
	return value
}

// hasTaint tells the kinds of node apart also where kube-state-metrics exports no labels.
func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

func isControlPlane(node *corev1.Node) bool {
	_, present := node.Labels["node-role.kubernetes.io/control-plane"]
	_, former := node.Labels["node-role.kubernetes.io/master"]
	return present || former
}

// poolOf names the pool of a node without such a label for its instance type, or else for its size.
func poolOf(node *corev1.Node, capacity model.Resources, gpus int) model.Pool {
	p := model.Pool{
		Name: firstLabel(node, poolLabels), InstanceType: firstLabel(node, typeLabels),
		CapacityType: cmp.Or(pricefile.CapacityType(firstLabel(node, capacityLabels)), model.OnDemand),
	}
	if slices.ContainsFunc(spotLabels, func(key string) bool { return node.Labels[key] == "true" }) {
		p.CapacityType = model.Spot
	}
	size := fmt.Sprintf("%.0fcpu-%.0fgib", math.Ceil(cores(capacity.CPU)), math.Round(gib(capacity.Memory)))
	if gpus > 0 {
		size += fmt.Sprintf("-%dgpu", gpus)
	}
	switch {
	case isControlPlane(node):
		p.Name = controlPlane
	case p.Name == "":
		p.Name = cmp.Or(p.InstanceType, size)
	}
	return p
}

func cores(m model.Millicores) float64 { return float64(m) / float64(model.Core) }
func gib(b model.Bytes) float64        { return float64(b) / float64(model.GiB) }
