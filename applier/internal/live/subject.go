package live

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// Subject gathers all that restricts a pod's size. It calls the API server only for an owner that is not cached.
func (c *Cluster) Subject(ctx context.Context, pod *corev1.Pod) (guard.Subject, error) {
	owners, err := kube.Owners(ctx, pod, c.owner, c.keep)
	if err != nil {
		return guard.Subject{}, err
	}
	s := guard.Subject{Pod: new(kube.Pod(pod, kube.Refs(owners), c.keep)), Config: c.config, Now: c.clock.Now(), ClusterPaused: c.Paused(ctx)}
	for i := range s.Pod.Owners {
		if owners[i].Forbidden {
			s.Unread = owners[i].Kind
		} else if s.Pod.OwnerSpeaks(i) {
			s.Owners = append(s.Owners, owners[i].Meta)
		}
	}
	s.Incidents = c.incidents.of(s.Pod.Workload())
	var node corev1.Node
	if pod.Spec.NodeName != "" {
		if err := c.cache.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node); client.IgnoreNotFound(err) != nil {
			return s, err
		}
	}
	c.abilities.Load().Restrict(&s, &node)
	s.Namespace, err = c.namespace(ctx, pod.Namespace)
	return s, err
}

// allowance is the one API call that a caller in a hurry may make.
type allowance struct {
	within time.Duration
	spent  bool
}

type allowanceKey struct{}

// SubjectWithin is Subject for a caller that can't wait: it fails rather than
// make a second API call, or wait longer than given for the first.
func (c *Cluster) SubjectWithin(ctx context.Context, pod *corev1.Pod, within time.Duration) (guard.Subject, error) {
	return c.Subject(context.WithValue(ctx, allowanceKey{}, &allowance{within: within}), pod)
}

// call reads from the API server, if the context's allowance permits. After an error, read may still be running.
func call(ctx context.Context, read func(context.Context) error) error {
	a, limited := ctx.Value(allowanceKey{}).(*allowance)
	if !limited {
		return read(ctx)
	}
	if a.spent {
		return errors.New("it is not cached yet, and the one API call is spent")
	}
	a.spent = true
	ctx, cancel := context.WithTimeout(ctx, a.within)
	defer cancel()
	// The first read of a kind looks up its path, and that ignores the context.
	done := make(chan error, 1)
	go func() { done <- read(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Restrict adds to a subject what the API server and the pod's node allow.
func (a Abilities) Restrict(s *guard.Subject, node *corev1.Node) {
	s.Room = kube.Resources(node.Status.Allocatable)
	s.KeepsLimits = a.KeepsLimits || kube.KeepsLimits(node.Status.NodeInfo.KubeletVersion)
	s.Pod.NoResize = s.Pod.NoResize || !a.Resize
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
	// The cache lists in any order, and the same pod must get the same size each time.
	slices.SortStableFunc(ns.LimitRanges, func(a, b model.LimitRange) int { return strings.Compare(a.Name, b.Name) })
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
		err = call(ctx, func(ctx context.Context) error { return c.direct.List(ctx, &list, client.InNamespace(namespace)) })
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var vpas []model.VPA
	for i := range list.Items {
		if vpa, active := kube.VPA(&list.Items[i]); active {
			vpas = append(vpas, vpa)
		}
	}
	return vpas, nil
}
