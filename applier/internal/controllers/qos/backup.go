package qos

import (
	"context"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/tare-k8s/tare/internal/rules/qos"
)

const (
	backupName = "tare-qos-last-valid"
	// sourceKey ties the copy to one ConfigMap, so that the policies of a deleted one never return.
	sourceKey     = "tare.sh/source-uid"
	backupTimeout = 5 * time.Second
	backupRetry   = time.Minute
)

// copyV1 is version 1 of the stored copy: the data as the user wrote it, and an annotation that says where it is from.
type copyV1 struct {
	source types.UID
	data   map[string]string
}

func (c copyV1) configMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: backupName, Annotations: map[string]string{sourceKey: string(c.source)}}, Data: c.data}
}

func openCopy(object *corev1.ConfigMap) copyV1 {
	return copyV1{types.UID(object.Annotations[sourceKey]), object.Data}
}

// backup keeps the last valid data in Tare's own namespace, for an applier that starts while the ConfigMap is invalid.
type backup struct {
	maps corev1client.ConfigMapInterface
	log  *slog.Logger
	// version is the source's at the last try, and failed is the time of that try if it failed.
	version string
	failed  time.Time
}

// save does nothing for a version that is saved already. The policies work without the copy.
func (b *backup) save(ctx context.Context, source *corev1.ConfigMap, now time.Time) {
	again := b.version == source.ResourceVersion
	if again && (b.failed.IsZero() || now.Sub(b.failed) < backupRetry) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, backupTimeout)
	defer cancel()
	object := copyV1{source.UID, source.Data}.configMap()
	_, err := b.maps.Update(ctx, object, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = b.maps.Create(ctx, object, metav1.CreateOptions{})
	}
	if b.version, b.failed = source.ResourceVersion, (time.Time{}); err != nil {
		if b.failed = now; !again {
			b.log.Warn("can't keep a copy of the QoS policies, which a restart needs while their ConfigMap is invalid", "error", err)
		}
	}
}

// load returns no policies if there is no copy that Tare may read, and an error only where another try may help.
func (b *backup) load(ctx context.Context, source types.UID) (*qos.Config, error) {
	ctx, cancel := context.WithTimeout(ctx, backupTimeout)
	defer cancel()
	object, err := b.maps.Get(ctx, backupName, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return nil, err
	}
	if err == nil && openCopy(object).source == source {
		if policies, mistakes := qos.FromData(openCopy(object).data); mistakes == nil {
			return policies, nil
		}
	}
	return &qos.Config{}, nil
}
