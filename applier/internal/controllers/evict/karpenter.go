package evict

import (
	"context"
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

var nodePoolKind = schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1", Kind: "NodePool"}

// nodeCount is the resource under which a NodePool limits and counts its nodes.
const nodeCount corev1.ResourceName = "nodes"

// nodePool is the part of Karpenter's NodePool that says whether it can grow.
type nodePool struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		// Replicas is set in a static pool.
		Replicas *int64              `json:"replicas"`
		Limits   corev1.ResourceList `json:"limits"`
	} `json:"spec"`
	Status struct {
		Resources  corev1.ResourceList `json:"resources"`
		Conditions []metav1.Condition  `json:"conditions"`
	} `json:"status"`
}

func karpenterGrowth(ctx context.Context, from client.Reader, node *corev1.Node) growth {
	var (
		object unstructured.Unstructured
		pool   nodePool
	)
	name := node.Labels[model.KeyKarpenterPool]
	object.SetGroupVersionKind(nodePoolKind)
	err := from.Get(ctx, client.ObjectKey{Name: name}, &object)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pool)
	}
	if err != nil {
		return noGrowth("NodePool %s can't be read: %v", name, err)
	}
	return pool.growth(node)
}

func (p *nodePool) growth(node *corev1.Node) growth {
	name, conditions := p.Metadata.Name, p.Status.Conditions
	switch {
	case p.Spec.Replicas != nil:
		return noGrowth("NodePool %s is static", name)
	case p.Metadata.DeletionTimestamp != nil || !meta.IsStatusConditionTrue(conditions, "Ready"):
		return noGrowth("NodePool %s is not ready", name)
	case meta.IsStatusConditionFalse(conditions, "NodeRegistrationHealthy"):
		return noGrowth("the new nodes of NodePool %s fail to register", name)
	}
	// Limits count a node's capacity, not its allocatable.
	each, used := fit.AmountsOf(node.Status.Capacity), fit.AmountsOf(p.Status.Resources)
	each[nodeCount] = 1000
	most := int64(math.MaxInt32)
	for resource, limit := range fit.AmountsOf(p.Spec.Limits) {
		switch left := limit - used[resource]; {
		case left < 0, each[resource] > 0 && used[resource] == 0:
			// The pool has this node, so a count of none is one that Karpenter has not made.
			most = 0
		case each[resource] > 0:
			most = min(most, left/each[resource])
		}
	}
	return growth{nodes: int(most), why: fmt.Sprintf("NodePool %s is at its limits", name)}
}
