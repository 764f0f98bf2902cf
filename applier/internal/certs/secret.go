package certs

import (
	"bytes"
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Keep stores what renew makes of a Secret's data, if that differs, and returns it. renew must not change its
// argument, which is nil without a Secret. reader must not be a cache. A replica that loses a race gets an error.
func Keep(ctx context.Context, reader client.Reader, writer client.Writer, meta metav1.ObjectMeta, renew func(map[string][]byte) (map[string][]byte, error)) (map[string][]byte, error) {
	secret := corev1.Secret{ObjectMeta: meta, Type: corev1.SecretTypeTLS}
	if err := reader.Get(ctx, client.ObjectKeyFromObject(&secret), &secret); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	data, err := renew(secret.Data)
	if err != nil || maps.EqualFunc(data, secret.Data, bytes.Equal) {
		return data, err
	}
	if secret.Data = data; secret.ResourceVersion == "" {
		return data, writer.Create(ctx, &secret)
	}
	return data, writer.Update(ctx, &secret)
}
