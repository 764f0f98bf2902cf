package stage

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// Paused reports whether a namespace or the whole cluster is paused, from the cache. If that can't be told, it is.
func (s *Stage) Paused(ctx context.Context, namespace string) bool {
	var object corev1.Namespace
	err := s.Client().Get(ctx, client.ObjectKey{Name: namespace}, &object)
	return err != nil || kube.Meta(&object, []string{model.KeyPaused}).Pauses(model.KeyPaused) || s.Cluster.Paused(ctx)
}
