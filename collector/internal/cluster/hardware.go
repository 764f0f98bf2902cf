package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/collector/internal/inventory"
)

// readHardware does without the objects if their CRD is absent or forbidden, since sizing doesn't need them.
func (r *Reader) readHardware(ctx context.Context, o *inventory.Objects) error {
	resource := v1alpha1.GroupVersion.WithResource("nodehardwares")
	name := resource.GroupResource().String()
	var objects []*unstructured.Unstructured
	err := readInto(ctx, r, &objects, kind{name, false, &unstructured.Unstructured{},
		func(string) *cache.ListWatch { return listWatch(r.dynamic.Resource(resource)) }})
	switch {
	case apierrors.IsForbidden(err):
		// RBAC refuses a kind that doesn't exist too, and that is worth no warning.
		if _, missing := r.mapper.KindFor(resource); missing == nil {
			r.warnOnce(name, "the hardware of nodes is known only from their labels")
		}
	case err != nil && !apierrors.IsNotFound(err):
		return err
	}
	for _, object := range objects {
		hardware := &v1alpha1.NodeHardware{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, hardware); err != nil {
			r.log.Warn("ignored a NodeHardware", "error", fmt.Errorf("reading %s: %w", object.GetName(), err))
			continue
		}
		o.Hardware = append(o.Hardware, hardware)
	}
	return nil
}
