package sim

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tare-k8s/tare/internal/kube"
)

const adoptInterval = 200 * time.Millisecond

// RunAdopting is Run in a cluster whose nodes an autoscaler makes. It also becomes the kubelet of each node that has none.
func (k *Kubelets) RunAdopting(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	k.adopting = true
	go wait.UntilWithContext(ctx, k.adopt, adoptInterval)
	return k.Run(ctx)
}

// adopt reports the new nodes as Ready, with the room that their maker gave them. What fails is tried again in the next turn.
func (k *Kubelets) adopt(ctx context.Context) {
	nodes, err := k.core.Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return
	}
	for i := range nodes.Items {
		if node := &nodes.Items[i]; len(node.Status.Conditions) == 0 {
			nth := k.ledger.add(node.Name, kube.Resources(node.Status.Allocatable))
			node.Status = (&Node{Allocatable: node.Status.Allocatable}).object(nth).Status
			node.Status.Phase = corev1.NodeRunning
			_, _ = k.core.Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
		}
	}
}
