package live

import (
	"context"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
)

var usualKinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("ReplicaSet"),
	appsv1.SchemeGroupVersion.WithKind("Deployment"),
	appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
	appsv1.SchemeGroupVersion.WithKind("DaemonSet"),
	batchv1.SchemeGroupVersion.WithKind("Job"),
	batchv1.SchemeGroupVersion.WithKind("CronJob"),
	kube.VPAKind,
}

// retryKinds is how often a kind that was absent or forbidden is tried again.
const retryKinds = time.Minute

// kinds caches the kinds that may be absent or forbidden. It starts their
// informers in the background, so that no reader ever waits for one.
type kinds struct {
	cache  cache.Cache
	direct client.Reader
	wanted chan schema.GroupVersionKind

	mu    sync.RWMutex
	state map[schema.GroupVersionKind]kind
}

// kind has an informer, or the reason for having none.
type kind struct {
	informer    cache.Informer
	unavailable error
}

func newKinds(informers cache.Cache, direct client.Reader) *kinds {
	return &kinds{cache: informers, direct: direct, wanted: make(chan schema.GroupVersionKind, 16), state: map[schema.GroupVersionKind]kind{}}
}

// cached reports whether the cache can answer for a kind, or why nothing can.
func (k *kinds) cached(gvk schema.GroupVersionKind) (bool, error) {
	k.mu.RLock()
	state, known := k.state[gvk]
	k.mu.RUnlock()
	if !known {
		select {
		case k.wanted <- gvk:
		default:
		}
	}
	return state.informer != nil && state.informer.HasSynced(), state.unavailable
}

// serve starts informers until ctx ends, and calls alsoRetry along with its own retries.
func (k *kinds) serve(ctx context.Context, alsoRetry func()) {
	retry := time.NewTicker(retryKinds)
	defer retry.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case gvk := <-k.wanted:
			k.watch(ctx, gvk)
		case <-retry.C:
			alsoRetry()
			// This goroutine is the only writer, so it reads without the lock.
			for gvk := range k.state {
				k.watch(ctx, gvk)
			}
		}
	}
}

func (k *kinds) watch(ctx context.Context, gvk schema.GroupVersionKind) {
	if k.state[gvk].informer != nil {
		return
	}
	var object client.Object = &metav1.PartialObjectMetadata{}
	if gvk == kube.VPAKind {
		object = &unstructured.Unstructured{}
	}
	object.GetObjectKind().SetGroupVersionKind(gvk)
	var probe metav1.PartialObjectMetadataList
	probe.SetGroupVersionKind(gvk)

	var state kind
	if err := k.direct.List(ctx, &probe, client.Limit(1)); kube.Unavailable(err) {
		state.unavailable = err
	} else if err == nil {
		// After any other failure, readers ask the API server until the next try.
		state.informer, _ = k.cache.GetInformer(ctx, object, cache.BlockUntilSynced(false))
		if gvk == kube.VPAKind && state.informer != nil && k.cache.IndexField(ctx, object, targetIndex, vpaTarget) != nil {
			state.informer = nil
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.state[gvk] = state
}
