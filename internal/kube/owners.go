package kube

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// Lookup finds the object that an owner reference in a namespace points to.
// Its metadata is enough. It returns nil if there is no such object.
type Lookup func(ctx context.Context, namespace string, ref metav1.OwnerReference) (metav1.Object, error)

// Owners walks from an object up through its controllers, of any kind, nearest
// first. The chain ends at a controller that is gone, forbidden or of an unknown
// kind, which then has no Meta. Any other failure is an error, because a chain
// cut short by chance would put the pod in the wrong workload.
func Owners(ctx context.Context, obj metav1.Object, lookup Lookup, keep []string) ([]model.Owner, error) {
	namespace := obj.GetNamespace()
	var chain []model.Owner
	for {
		controller := metav1.GetControllerOfNoCopy(obj)
		if controller == nil || ownedByNode(obj) {
			return chain, nil
		}
		owner := model.Owner{Namespace: namespace, Ref: model.NewRef(controller.APIVersion, controller.Kind, controller.Name)}
		if slices.Contains(Refs(chain), owner.Ref) {
			return chain, nil
		}
		next, err := lookup(ctx, namespace, *controller)
		if err != nil && !Unavailable(err) {
			return nil, fmt.Errorf("finding %s %s/%s: %w", owner.Kind, namespace, owner.Name, err)
		}
		if err != nil || next == nil {
			owner.Forbidden = apierrors.IsForbidden(err)
			return append(chain, owner), nil
		}
		owner.Meta = Meta(next, keep)
		chain, obj = append(chain, owner), next
	}
}

// Refs names the owners of a chain.
func Refs(owners []model.Owner) []model.Ref {
	var refs []model.Ref
	for _, o := range owners {
		refs = append(refs, o.Ref)
	}
	return refs
}

// Unavailable reports whether an error says that an object or its kind is absent or forbidden.
func Unavailable(err error) bool {
	return NotInstalled(err) || apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
}

// NotInstalled reports whether the error of a list says that the cluster lacks the kind.
func NotInstalled(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) }

func ownedByNode(obj metav1.Object) bool {
	controller := metav1.GetControllerOfNoCopy(obj)
	return controller != nil && controller.Kind == "Node" && controller.APIVersion == "v1"
}
