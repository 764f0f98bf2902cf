// Package optimistic writes to an object only if it is still the version that was read,
// so that the applier never overwrites what a user, a kubelet or another replica has just set.
package optimistic

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Patch sends the difference between two objects, and leaves the server's reply in after.
func Patch(ctx context.Context, c client.Writer, before, after client.Object) error {
	return c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// Overtaken reports whether a write failed only because the object has changed or gone.
// A controller need not retry, since the change itself brings it back to the object.
func Overtaken(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

// IgnoreOvertaken is nil for an error that is Overtaken.
func IgnoreOvertaken(err error) error {
	if Overtaken(err) {
		return nil
	}
	return err
}

// OwnMeta names an object that Tare creates, and marks it as Tare's.
func OwnMeta(key client.ObjectKey) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{"app.kubernetes.io/managed-by": "tare"}}
}

// Save updates an object that was read, or creates one that was not found.
func Save(ctx context.Context, c client.Writer, object client.Object) error {
	if object.GetResourceVersion() == "" {
		return c.Create(ctx, object)
	}
	return c.Update(ctx, object)
}

// Insist calls write with the object, and after each conflict with a newer version. It is for a caller that has no watch.
func Insist[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c client.Reader, object P, write func(P) error) error {
	key := client.ObjectKeyFromObject(object)
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		err := write(object)
		if apierrors.IsConflict(err) {
			object = new(T)
			if err := c.Get(ctx, key, object); err != nil {
				return err
			}
		}
		return err
	})
}

// Race repeats a read and a write by which replicas create or update one object, so that the loser reads what won.
func Race(readAndWrite func() error) error {
	lost := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, lost, readAndWrite)
}
