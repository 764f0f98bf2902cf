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
	nodeIndex  = "node"
	ownerIndex = "owner"
)

// Owner identifies a pod's direct controller, such as a ReplicaSet. A pod without one stands for its own.
type Owner struct {
	namespace string
	uid       types.UID
}

// OwnerOf is a pod's Owner.
func OwnerOf(pod *corev1.Pod) Owner {
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		return Owner{pod.Namespace, controller.UID}
	}
	return Owner{pod.Namespace, pod.UID}
}

func (o Owner) key() string { return o.namespace + "/" + string(o.uid) }

// indexPods reads the informer's own store, since a List copies each pod and IndexField files each twice.
func indexPods(ctx context.Context, informers cache.Cache) (toolscache.Indexer, error) {
	informer, err := informers.GetInformer(ctx, &corev1.Pod{}, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, err
	}
	return informer.(toolscache.SharedIndexInformer).GetIndexer(), informer.AddIndexers(toolscache.Indexers{
		nodeIndex:  func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Spec.NodeName}, nil },
		ownerIndex: func(pod any) ([]string, error) { return []string{OwnerOf(pod.(*corev1.Pod)).key()}, nil },
	})
}

// OnNewPod calls added, on every replica, once with each pod. It must not block.
func (c *Cluster) OnNewPod(ctx context.Context, added func(*corev1.Pod)) error {
	informer, err := c.cache.GetInformer(ctx, &corev1.Pod{}, cache.BlockUntilSynced(false))
	if err == nil {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(pod any) { added(pod.(*corev1.Pod)) }})
	}
	return err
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

// PodsOf lists the pods of an owner.
func (c *Cluster) PodsOf(o Owner) []*corev1.Pod { return c.podsBy(ownerIndex, o.key()) }

// PodOf finds an owner's pod by name; nil if there is none.
func (c *Cluster) PodOf(o Owner, name string) *corev1.Pod {
	item, _, _ := c.pods.GetByKey(o.namespace + "/" + name)
	if pod, ok := item.(*corev1.Pod); ok && OwnerOf(pod) == o {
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
