package evict

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestGroupGrowth(t *testing.T) {
	const (
		status = `
autoscalerStatus: Running
clusterWide: {health: {status: Healthy, lastProbeTime: "2025-03-01T12:00:00.088071148Z"}}
nodeGroups:
- {name: %q, health: {status: Healthy, cloudProviderTarget: 3, maxSize: 5}, scaleUp: {status: NoActivity}}
- {name: other, health: {status: Healthy, cloudProviderTarget: 0, maxSize: 100}}`
		uuid  = "-0ac4b1de-1234-4abc-9def-0123456789ab"
		aws   = "aws:///eu-west-1a/i-0123"
		azure = "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/aks-web-123-vmss/virtualMachines/0"
		gce   = "gce://p/z/gke-c-web-1a2b-x9z1"
	)
	now := time.Date(2025, 3, 1, 12, 1, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		providerID, group string
		from, to          string
		want              int
	}{
		"EKS":                      {providerID: aws, group: "eks-web" + uuid, want: 2},
		"EKS, a longer name":       {providerID: aws, group: "eks-web-large" + uuid},
		"AWS, not a managed group": {providerID: aws, group: "web"},
		"AKS":                      {providerID: azure, group: "aks-web-123-vmss", want: 2},
		"AKS, another scale set":   {providerID: azure, group: "aks-web-123"},
		"GKE":                      {providerID: gce, group: "https://g/instanceGroups/gke-c-web-1a2b-grp", want: 2},
		"GKE, a shorter name":      {providerID: gce, group: "https://g/instanceGroups/gke-c-web-grp"},
		"DigitalOcean":             {providerID: "digitalocean://1", group: "pool-id", want: 2},
		"no provider":              {group: "web"},
		"at the maximum":           {providerID: aws, group: "eks-web" + uuid, from: "maxSize: 5", to: "maxSize: 3"},
		"backing off":              {providerID: aws, group: "eks-web" + uuid, from: "NoActivity", to: "Backoff"},
		"starting":                 {providerID: aws, group: "eks-web" + uuid, from: "Running", to: "Initializing"},
		"stale":                    {providerID: aws, group: "eks-web" + uuid, from: "T12", to: "T11"},
		"not YAML":                 {providerID: aws, group: "eks-web" + uuid, from: "autoscalerStatus: Running", to: "Cluster-autoscaler status at noon: a: b"},
	} {
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"eks.amazonaws.com/nodegroup": "web", "doks.digitalocean.com/node-pool-id": "pool-id"}},
			Spec:       corev1.NodeSpec{ProviderID: c.providerID},
		}
		equal(t, name, groupGrowth(strings.Replace(fmt.Sprintf(status, c.group), c.from, c.to, 1), node, now).nodes, c.want)
	}
}
