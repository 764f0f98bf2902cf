// Package live reads the cluster as it is now, from caches, in the form that the
// guard rails take. The applier checks every plan against it before it writes.
package live

import (
	"context"
	"fmt"
	"sync/atomic"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

const nodeIndex = "spec.nodeName"

// Cluster is safe for concurrent use. The objects that it returns are the cache's own: copy before changing.
type Cluster struct {
	cache  cache.Cache
	direct client.Reader
	config *config.Sizing
	keep   []string
	kinds  *kinds
	synced atomic.Bool
}

// New checks that every kind that the guard rails need can be listed, and sets up its cache.
func New(ctx context.Context, informers cache.Cache, direct client.Reader, cfg *config.Config) (*Cluster, error) {
	for _, kind := range []struct {
		object client.Object
		list   client.ObjectList
	}{
		{&corev1.Pod{}, &corev1.PodList{}},
		{&corev1.Node{}, &corev1.NodeList{}},
		{&corev1.Namespace{}, &corev1.NamespaceList{}},
		{&corev1.LimitRange{}, &corev1.LimitRangeList{}},
		{&corev1.ResourceQuota{}, &corev1.ResourceQuotaList{}},
		{&autoscalingv2.HorizontalPodAutoscaler{}, &autoscalingv2.HorizontalPodAutoscalerList{}},
	} {
		// An informer would retry a refusal for ever, in silence.
		if err := direct.List(ctx, kind.list, client.Limit(1)); err != nil {
			return nil, fmt.Errorf("read the cluster: %w", err)
		}
		if _, err := informers.GetInformer(ctx, kind.object, cache.BlockUntilSynced(false)); err != nil {
			return nil, err
		}
	}
	err := informers.IndexField(ctx, &corev1.Pod{}, nodeIndex, func(o client.Object) []string {
		return []string{o.(*corev1.Pod).Spec.NodeName}
	})
	return &Cluster{cache: informers, direct: direct, config: &cfg.Sizing, keep: cfg.KeptKeys(), kinds: newKinds(informers, direct)}, err
}

// NeedLeaderElection is false: every replica keeps its caches warm.
func (c *Cluster) NeedLeaderElection() bool { return false }

// Start warms the caches of the usual owners, and then serves other kinds as they are met.
func (c *Cluster) Start(ctx context.Context) error {
	for _, gvk := range usualKinds {
		c.kinds.watch(ctx, gvk)
	}
	c.synced.Store(c.cache.WaitForCacheSync(ctx))
	c.kinds.serve(ctx)
	return nil
}

// Synced reports whether the caches have been filled.
func (c *Cluster) Synced() bool { return c.synced.Load() }

// PodsOn lists the pods bound to a node.
func (c *Cluster) PodsOn(ctx context.Context, node string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := c.cache.List(ctx, &pods, client.MatchingFields{nodeIndex: node})
	return pods.Items, err
}

// Subject gathers all that restricts a pod's size.
func (c *Cluster) Subject(ctx context.Context, pod *corev1.Pod) (guard.Subject, error) {
	owners, err := kube.Owners(ctx, pod, c.owner, c.keep)
	if err != nil {
		return guard.Subject{}, err
	}
	s := guard.Subject{Pod: new(kube.Pod(pod, kube.Refs(owners), c.keep)), Config: c.config}
	for _, owner := range owners {
		s.Owners = append(s.Owners, owner.Meta)
	}
	s.Namespace, err = c.namespace(ctx, pod.Namespace)
	return s, err
}

func (c *Cluster) owner(ctx context.Context, namespace string, ref metav1.OwnerReference) (metav1.Object, error) {
	gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	owner := &metav1.PartialObjectMetadata{}
	owner.SetGroupVersionKind(gvk)
	key := client.ObjectKey{Namespace: namespace, Name: ref.Name}
	cached, err := c.kinds.cached(gvk)
	if err != nil {
		return nil, err
	}
	if cached && c.cache.Get(ctx, key, owner) == nil {
		return owner, nil
	}
	// An owner can be newer than the cache: a ReplicaSet makes its first pod within milliseconds.
	return owner, c.direct.Get(ctx, key, owner)
}

func (c *Cluster) namespace(ctx context.Context, name string) (*model.Namespace, error) {
	var (
		object corev1.Namespace
		hpas   autoscalingv2.HorizontalPodAutoscalerList
		ranges corev1.LimitRangeList
		quotas corev1.ResourceQuotaList
	)
	if err := c.cache.Get(ctx, client.ObjectKey{Name: name}, &object); err != nil {
		return nil, err
	}
	for _, list := range []client.ObjectList{&hpas, &ranges, &quotas} {
		if err := c.cache.List(ctx, list, client.InNamespace(name)); err != nil {
			return nil, err
		}
	}
	ns := &model.Namespace{Name: name, Meta: kube.Meta(&object, c.keep)}
	for i := range hpas.Items {
		ns.HPAs = append(ns.HPAs, kube.HPAs(&hpas.Items[i])...)
	}
	for i := range ranges.Items {
		ns.LimitRanges = append(ns.LimitRanges, kube.LimitRanges(&ranges.Items[i])...)
	}
	for i := range quotas.Items {
		ns.Quotas = append(ns.Quotas, kube.Quota(&quotas.Items[i]))
	}
	var err error
	ns.VPAs, err = c.vpas(ctx, name)
	return ns, err
}

func (c *Cluster) vpas(ctx context.Context, namespace string) ([]model.VPA, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kube.VPAKind)
	cached, err := c.kinds.cached(kube.VPAKind)
	switch {
	case cached:
		err = c.cache.List(ctx, &list, client.InNamespace(namespace))
	case err == nil:
		err = c.direct.List(ctx, &list, client.InNamespace(namespace))
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	var vpas []model.VPA
	for i := range list.Items {
		if vpa, active := kube.VPA(&list.Items[i]); active {
			vpas = append(vpas, vpa)
		}
	}
	return vpas, err
}
