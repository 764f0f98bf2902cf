package cluster

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/tare-k8s/tare/collector/internal/inventory"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// apiVersions completes the references of kube-state-metrics, which give only a kind.
var apiVersions = map[string]string{
	"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1",
	"Job": "batch/v1", "CronJob": "batch/v1", "ReplicationController": "v1", "Rollout": "argoproj.io/v1alpha1",
}

func (r *Reader) readControllers(ctx context.Context, o *inventory.Objects) error {
	w := walk{Reader: r, found: map[inventory.Key]metav1.Object{}}
	owners := map[inventory.Key]model.Owner{}
	for _, pod := range slices.Concat(o.Pods, o.Templates) {
		chain, err := kube.Owners(ctx, pod, w.lookup, r.keep)
		if err != nil {
			return err
		}
		for _, owner := range chain {
			owners[inventory.Key{Namespace: owner.Namespace, Ref: owner.Ref}] = owner
		}
	}
	o.Controllers, o.Owners = w.links(), slices.Collect(maps.Values(owners))
	return nil
}

// Controllers finds the links from the given controllers upward, for those that
// have no pod now: an idle CronJob, say. It follows a Read.
func (r *Reader) Controllers(ctx context.Context, keys []inventory.Key) ([]inventory.Link, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	w := walk{Reader: r, found: map[inventory.Key]metav1.Object{}}
	for _, key := range keys {
		if version, ok := apiVersions[key.Kind]; ok && key.Group == "" {
			child := &metav1.ObjectMeta{Namespace: key.Namespace, OwnerReferences: []metav1.OwnerReference{
				{APIVersion: version, Kind: key.Kind, Name: key.Name, Controller: new(true)},
			}}
			if _, err := kube.Owners(ctx, child, w.lookup, nil); err != nil {
				return nil, err
			}
		}
	}
	return w.links(), nil
}

// walk collects the controllers that kube.Owners looks up.
type walk struct {
	*Reader
	found map[inventory.Key]metav1.Object
}

func (w walk) links() []inventory.Link {
	var links []inventory.Link
	for key, obj := range w.found {
		links = append(links, inventory.Link{Key: key, Parent: inventory.ControllerOf(obj), Meta: kube.Meta(obj, w.keep)})
	}
	return links
}

func (w walk) lookup(ctx context.Context, namespace string, ref metav1.OwnerReference) (metav1.Object, error) {
	// The version is left open, since a reference may name one that is no longer served.
	mapping, err := w.mapper.RESTMapping(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind())
	if err != nil {
		return nil, err
	}
	key := inventory.Key{Namespace: namespace, Ref: model.NewRef(ref.APIVersion, ref.Kind, ref.Name)}
	stored, scope := types.NamespacedName{Namespace: namespace, Name: ref.Name}, metav1.NamespaceAll
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		stored.Namespace = ""
	} else if len(w.namespaces) > 0 {
		scope = namespace
	}
	all, err := w.metadataOf(ctx, mapping, scope)
	if err != nil || all[stored] == nil {
		return nil, err
	}
	w.found[key] = all[stored]
	return all[stored], nil
}

// listing is the objects of one kind, or the refusal to list them.
type listing struct {
	objects   map[types.NamespacedName]*metav1.PartialObjectMetadata
	forbidden error
}

// metadataOf lists a kind at most once for each Read.
func (r *Reader) metadataOf(ctx context.Context, mapping *meta.RESTMapping, namespace string) (map[types.NamespacedName]*metav1.PartialObjectMetadata, error) {
	id := listID{"metadata of " + mapping.Resource.GroupResource().String(), namespace}
	if known, ok := r.listed[id]; ok {
		return known.objects, known.forbidden
	}
	all := listing{objects: map[types.NamespacedName]*metav1.PartialObjectMetadata{}}
	k := kind{name: id.kind, example: &metav1.PartialObjectMetadata{}, in: func(namespace string) *cache.ListWatch {
		return listWatch(r.metadata.Resource(mapping.Resource).Namespace(namespace))
	}}
	err := r.each(ctx, k, namespace, func(obj runtime.Object) {
		if o, ok := obj.(*metav1.PartialObjectMetadata); ok {
			all.objects[types.NamespacedName{Namespace: o.Namespace, Name: o.Name}] = o
		}
	})
	if apierrors.IsForbidden(err) {
		all.forbidden = err
		r.warnOnce(mapping.Resource.GroupResource().String(), "their settings are unknown, so their pods are left alone unless they set a mode")
	} else if err != nil && !kube.Unavailable(err) {
		return nil, err
	}
	r.listed[id] = all
	return all.objects, all.forbidden
}
