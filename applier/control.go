package applier

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// Control stops, resumes and undoes the appliers' work. It needs only Kubernetes, and no applier need be running.
type Control struct {
	rest   *rest.Config
	client client.Client
	// namespace is empty for the whole cluster.
	namespace string
}

// NewControl acts on one namespace, or with an empty one on the whole cluster.
func NewControl(cfg *rest.Config, namespace string) (*Control, error) {
	c, err := client.New(cfg, client.Options{Scheme: newScheme()})
	return &Control{rest: cfg, client: c, namespace: namespace}, err
}

// SetPaused sets or removes the marker. It is an annotation that no manifest has, so GitOps tools leave it alone.
func (c *Control) SetPaused(ctx context.Context, paused bool) error {
	name, key := c.namespace, model.KeyPaused
	if name == "" {
		name, key = metav1.NamespaceSystem, model.KeyClusterPaused
	}
	var namespace corev1.Namespace
	if err := c.client.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		return err
	}
	before := namespace.DeepCopy()
	if paused {
		metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, key, "true")
	} else {
		delete(namespace.Annotations, key)
		delete(namespace.Labels, key)
	}
	return c.client.Patch(ctx, &namespace, client.MergeFrom(before))
}

// Paused reports whether the whole cluster is paused, and lists the namespaces with a marker of their own.
func (c *Control) Paused(ctx context.Context) (cluster bool, namespaces []string, err error) {
	var list corev1.NamespaceList
	err = c.client.List(ctx, &list)
	for i := range list.Items {
		meta, name := kube.Meta(&list.Items[i], model.Keys()), list.Items[i].Name
		cluster = cluster || name == metav1.NamespaceSystem && meta.Pauses(model.KeyClusterPaused)
		if meta.Pauses(model.KeyPaused) {
			namespaces = append(namespaces, name)
		}
	}
	return cluster, namespaces, err
}
