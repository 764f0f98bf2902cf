package patch

import (
	"context"
	"fmt"
	"log/slog"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

type kind struct {
	resource schema.GroupVersionResource
	// podSpec is the path to the template's spec.
	podSpec []string
}

var inTemplate = []string{"spec", "template", "spec"}

// kinds lacks Job, whose template is immutable, and custom kinds, which take no strategic merge.
var kinds = map[string]kind{
	"Deployment":          {appsv1.SchemeGroupVersion.WithResource("deployments"), inTemplate},
	model.KindStatefulSet: {appsv1.SchemeGroupVersion.WithResource("statefulsets"), inTemplate},
	model.KindDaemonSet:   {appsv1.SchemeGroupVersion.WithResource("daemonsets"), inTemplate},
	model.KindCronJob:     {batchv1.SchemeGroupVersion.WithResource("cronjobs"), append([]string{"spec", "jobTemplate"}, inTemplate...)},
}

// Templates holds the containers of workloads' pod templates, and the objects that have their HPAs' targets. The zero value knows none.
type Templates struct {
	read    map[string]bool
	specs   map[model.Workload]*corev1.PodSpec
	scalers map[model.Workload]kube.Scaler
}

func keyOf(object *unstructured.Unstructured) model.Workload {
	return model.Workload{Namespace: object.GetNamespace(), Kind: object.GetKind(), Name: object.GetName()}
}

// ReadTemplates lists the kinds that can be patched, in the given namespaces or in all. With a nil cfg it reads nothing.
func ReadTemplates(ctx context.Context, cfg *rest.Config, namespaces []string, log *slog.Logger) (Templates, error) {
	if cfg == nil {
		return Templates{}, nil
	}
	client, err := dynamic.NewForConfig(cfg)
	if err != nil {
		return Templates{}, fmt.Errorf("set up access to Kubernetes: %w", err)
	}
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	t := Templates{map[string]bool{}, map[model.Workload]*corev1.PodSpec{}, map[model.Workload]kube.Scaler{}}
	for name, k := range kinds {
		t.read[name] = true
		for _, namespace := range namespaces {
			if err := list(ctx, client.Resource(k.resource).Namespace(namespace), t.addTemplate); apierrors.IsForbidden(err) {
				t.read[name] = false
				log.Warn("Kubernetes forbids a read", "of", k.resource.Resource, "effect", "only a pod's one main container is patched")
			} else if err != nil {
				return Templates{}, fmt.Errorf("list %s for their templates: %w", k.resource.Resource, err)
			}
		}
	}
	for _, kind := range []schema.GroupVersionKind{kube.HPAKind, kube.ScaledObjectKind} {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		for _, namespace := range namespaces {
			// A patch that needs an object which can't be read says so.
			if err := list(ctx, client.Resource(resource).Namespace(namespace), t.addScaler); err != nil && !kube.Unavailable(err) {
				return Templates{}, fmt.Errorf("list %s for their targets: %w", resource.Resource, err)
			}
		}
	}
	return t, nil
}

func list(ctx context.Context, client dynamic.ResourceInterface, add func(*unstructured.Unstructured) error) error {
	pages := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return client.List(ctx, o) })
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		return add(item.(*unstructured.Unstructured)) // A dynamic client lists nothing else.
	})
}

func (t Templates) addTemplate(object *unstructured.Unstructured) error {
	fields, _, err := unstructured.NestedMap(object.Object, kinds[object.GetKind()].podSpec...)
	if err != nil {
		return err
	}
	spec := &corev1.PodSpec{}
	t.specs[keyOf(object)] = spec
	return runtime.DefaultUnstructuredConverter.FromUnstructured(fields, spec)
}

func (t Templates) addScaler(object *unstructured.Unstructured) error {
	t.scalers[keyOf(object)] = kube.Scaler{Unstructured: object}
	return nil
}
