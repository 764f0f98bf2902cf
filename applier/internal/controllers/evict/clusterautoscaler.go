package evict

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

var autoscalerStatusKey = client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "cluster-autoscaler-status"}

// statusLife is how long a status counts. Cluster Autoscaler writes one every 10 seconds, and a crashed one leaves its last behind.
const statusLife = 5 * time.Minute

// autoscalerStatus is the part of Cluster Autoscaler's status, which is YAML from 1.30, that says whether a group can grow.
type autoscalerStatus struct {
	AutoscalerStatus string      `json:"autoscalerStatus"`
	NodeGroups       []nodeGroup `json:"nodeGroups"`
	ClusterWide      struct {
		Health health `json:"health"`
	} `json:"clusterWide"`
}

type nodeGroup struct {
	Name    string `json:"name"`
	Health  health `json:"health"`
	ScaleUp struct {
		Status string `json:"status"`
	} `json:"scaleUp"`
}

type health struct {
	Status              string      `json:"status"`
	CloudProviderTarget int         `json:"cloudProviderTarget"`
	MaxSize             int         `json:"maxSize"`
	LastProbeTime       metav1.Time `json:"lastProbeTime"`
}

func clusterAutoscalerGrowth(ctx context.Context, from client.Reader, node *corev1.Node, now time.Time) growth {
	var status corev1.ConfigMap
	if err := from.Get(ctx, autoscalerStatusKey, &status); apierrors.IsNotFound(err) {
		return noGrowth("no autoscaler is known to add one")
	} else if err != nil {
		return noGrowth("Cluster Autoscaler's status can't be read: %v", err)
	}
	return groupGrowth(status.Data["status"], node, now)
}

func groupGrowth(text string, node *corev1.Node, now time.Time) growth {
	var status autoscalerStatus
	if yaml.Unmarshal([]byte(text), &status) != nil {
		return noGrowth("Cluster Autoscaler's status is not the YAML of version 1.30 and later")
	}
	if cluster := status.ClusterWide.Health; status.AutoscalerStatus != "Running" || cluster.Status != "Healthy" || now.Sub(cluster.LastProbeTime.Time) > statusLife {
		return noGrowth("Cluster Autoscaler doesn't report that it runs and is healthy")
	}
	groups := slices.DeleteFunc(status.NodeGroups, func(g nodeGroup) bool { return !inGroup(node, g.Name) })
	if len(groups) != 1 {
		return noGrowth("its node's group can't be told from Cluster Autoscaler's status")
	}
	group := groups[0]
	if group.Health.Status != "Healthy" || group.ScaleUp.Status == "Backoff" || group.ScaleUp.Status == "Unhealthy" {
		return noGrowth("node group %s is unhealthy, or has failed to grow", group.Name)
	}
	return growth{nodes: max(group.Health.MaxSize-group.Health.CloudProviderTarget, 0), why: fmt.Sprintf("node group %s is at its maximum", group.Name)}
}

// inGroup goes by how each cloud names its groups, since the status lists no nodes.
func inGroup(node *corev1.Node, group string) bool {
	const uuidLength = 36
	switch provider, _, _ := strings.Cut(node.Spec.ProviderID, "://"); provider {
	case "aws":
		// The Auto Scaling group of a managed node group is eks-NAME-UUID.
		id, named := strings.CutPrefix(group, "eks-"+node.Labels["eks.amazonaws.com/nodegroup"]+"-")
		return named && len(id) == uuidLength
	case "azure":
		return strings.Contains(strings.ToLower(node.Spec.ProviderID), "/virtualmachinescalesets/"+strings.ToLower(group)+"/")
	case "gce":
		// The group's URL ends in BASE-grp, and its instances are named BASE-SUFFIX.
		suffix, named := strings.CutPrefix(path.Base(node.Spec.ProviderID), strings.TrimSuffix(path.Base(group), "-grp")+"-")
		return named && !strings.Contains(suffix, "-")
	case "digitalocean":
		return group == node.Labels["doks.digitalocean.com/node-pool-id"]
	}
	return false
}
