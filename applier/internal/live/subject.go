package live

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// settings gathers a pod, and the objects that it takes its mode and its other settings from.
func (c *Cluster) settings(ctx context.Context, pod *corev1.Pod) (guard.Subject, error) {
	owners, err := kube.Owners(ctx, pod, c.owner, c.keep)
	if err != nil {
		return guard.Subject{}, err
	}
	converted := kube.Pod(pod, kube.Refs(owners), c.keep)
	var controller model.Meta
	if len(owners) > 0 {
		controller = owners[0].Meta
	}
	converted.Regroup(c.config.GroupByLabel, controller)
	var namespace corev1.Namespace
	err = c.cache.Get(ctx, client.ObjectKey{Name: pod.Namespace}, &namespace)
	ns := &model.Namespace{Name: pod.Namespace, Meta: kube.Meta(&namespace, c.keep)}
	return guard.NewSubject(&converted, owners, ns, c.Paused(ctx), c.config, c.clock.Now()), err
}

// Mode is the Mode of a pod's Subject, at a fraction of the cost.
func (c *Cluster) Mode(ctx context.Context, pod *corev1.Pod) (model.Mode, error) {
	bare := &corev1.Pod{ObjectMeta: pod.ObjectMeta}
	bare.Annotations = kube.Meta(pod, []string{model.KeyMode, corev1.MirrorPodAnnotationKey}).Annotations
	s, err := c.settings(ctx, bare)
	if err != nil {
		return "", err
	}
	return s.Mode(), nil
}

// Identify converts a pod for the journal. If its owners can't be read, it stands for its workload.
func (c *Cluster) Identify(ctx context.Context, pod *corev1.Pod) *model.Pod {
	if s, _ := c.settings(ctx, pod); s.Pod != nil {
		return s.Pod
	}
	return new(kube.Pod(pod, nil, nil))
}

// Subject gathers all that restricts a pod's size. It calls the API server only for an owner that is not cached.
func (c *Cluster) Subject(ctx context.Context, pod *corev1.Pod) (guard.Subject, error) {
	s, err := c.settings(ctx, pod)
	if err != nil {
		return s, err
	}
	plans, planned := c.hpaPlans(s.Pod)
	s.Incidents, s.HPAPlans, s.Unplanned = c.incidents.of(s.Pod), plans, !planned
	var node corev1.Node
	if pod.Spec.NodeName != "" {
		if err := c.cache.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node); client.IgnoreNotFound(err) != nil {
			return s, err
		}
	}
	c.abilities.Load().Restrict(&s, &node)
	return s, c.addRestrictions(ctx, s.Namespace, s.Pod.Owners)
}

// ReadOwners asks the API server for a pod's chain of controllers.
func ReadOwners(ctx context.Context, from client.Reader, pod *corev1.Pod) ([]model.Owner, error) {
	return kube.Owners(ctx, pod, func(ctx context.Context, namespace string, ref metav1.OwnerReference) (metav1.Object, error) {
		owner := &metav1.PartialObjectMetadata{}
		owner.SetGroupVersionKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
		return owner, from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, owner)
	}, model.Keys())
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
	if err := call(ctx, func(ctx context.Context) error { return c.direct.Get(ctx, key, owner) }); err != nil {
		return nil, err
	}
	return owner, nil
}
