package live

import (
	"context"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

const (
	nodeIndex   = "node"
	familyIndex = "family"
)

// Family identifies the pods that share a direct controller. A pod without one is a family by itself.
type Family struct {
	namespace string
	uid       types.UID
}

// FamilyOf is the family of a pod.
func FamilyOf(pod *corev1.Pod) Family {
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		return Family{pod.Namespace, controller.UID}
	}
	return Family{pod.Namespace, pod.UID}
}

func (f Family) key() string { return f.namespace + "/" + string(f.uid) }

// indexPods reads the informer's own store, since a List copies each pod and IndexField files each twice.
func indexPods(ctx context.Context, informers cache.Cache) (toolscache.Indexer, error) {
	informer, err := informers.GetInformer(ctx, &corev1.Pod{}, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, err
	}
	return informer.(toolscache.SharedIndexInformer).GetIndexer(), informer.AddIndexers(toolscache.Indexers{
		nodeIndex:   func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Spec.NodeName}, nil },
		familyIndex: func(pod any) ([]string, error) { return []string{FamilyOf(pod.(*corev1.Pod)).key()}, nil },
	})
}

// Pods goes over all pods.
func (c *Cluster) Pods() iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		for _, pod := range c.pods.List() {
			if !yield(pod.(*corev1.Pod)) {
				return
			}
		}
	}
}

// PodsIn lists the pods of a namespace.
func (c *Cluster) PodsIn(namespace string) []*corev1.Pod {
	return c.podsBy(toolscache.NamespaceIndex, namespace)
}

// PodsUnder goes over the pods that a namespace's mode and pause markers bear on: for kube-system, all of them.
func (c *Cluster) PodsUnder(namespace string) iter.Seq[*corev1.Pod] {
	if namespace == metav1.NamespaceSystem {
		return c.Pods()
	}
	return slices.Values(c.PodsIn(namespace))
}

// PodsOn lists the pods bound to a node.
func (c *Cluster) PodsOn(node string) []*corev1.Pod { return c.podsBy(nodeIndex, node) }

// PodsOf lists the pods of a family.
func (c *Cluster) PodsOf(f Family) []*corev1.Pod { return c.podsBy(familyIndex, f.key()) }

// Member finds a family's pod by name; nil if there is none.
func (c *Cluster) Member(f Family, name string) *corev1.Pod {
	item, _, _ := c.pods.GetByKey(f.namespace + "/" + name)
	if pod, ok := item.(*corev1.Pod); ok && FamilyOf(pod) == f {
		return pod
	}
	return nil
}

func (c *Cluster) podsBy(index, key string) []*corev1.Pod {
	// It fails only for an index that doesn't exist.
	items, _ := c.pods.ByIndex(index, key)
	pods := make([]*corev1.Pod, len(items))
	for i, item := range items {
		pods[i] = item.(*corev1.Pod)
	}
	return pods
}
