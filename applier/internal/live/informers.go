package live

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/config"
)

// pageSize is also that of client-go's pager.
const pageSize = 500

// CacheOptions sets up the caches that New reads. They hold trimmed objects, which may be patched but never updated.
func CacheOptions(cfg *config.Config) cache.Options {
	t := &trimmer{keep: cfg.KeptKeys()}
	return cache.Options{
		DefaultUnsafeDisableDeepCopy: new(true),
		DefaultTransform: func(item any) (any, error) {
			if object, ok := item.(runtime.Object); ok {
				t.trim(object)
			}
			return item, nil
		},
		NewInformer: func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			return toolscache.NewSharedIndexInformer(t.inPages(toolscache.ToListerWatcherWithContext(source)), kind, resync, indexers)
		},
	}
}

// ListPods asks the API server, a page at a time. The pods are trimmed as the cache's are.
func ListPods(ctx context.Context, from client.Reader, options ...client.ListOption) ([]*corev1.Pod, error) {
	var (
		t    trimmer
		pods []*corev1.Pod
	)
	for next := ""; ; {
		var page corev1.PodList
		if err := from.List(ctx, &page, append(slices.Clip(options), client.Limit(pageSize), client.Continue(next))...); err != nil {
			return nil, err
		}
		for i := range page.Items {
			pod := new(page.Items[i])
			t.trim(pod)
			pods = append(pods, pod)
		}
		if next = page.Continue; next == "" {
			return pods, nil
		}
	}
}

// inPages trims a list as its pages arrive. Where the API server can't stream, an informer
// would otherwise hold every object whole before it trims the first, and that is the process's peak.
func (t *trimmer) inPages(source toolscache.ListerWatcherWithContext) toolscache.ListerWatcher {
	return &toolscache.ListWatch{
		WatchFuncWithContext: source.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// At version 0 the server ignores the limit. The newest version is never older than the one asked for.
			options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", 0
			// Each item gets memory of its own, or it would keep its whole page alive, with the old versions of the others.
			list, _, err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				page, err := source.ListWithContext(ctx, options)
				if err != nil {
					return nil, err
				}
				return page, meta.EachListItem(page, func(object runtime.Object) error {
					t.trim(object)
					return nil
				})
			}).ListWithAlloc(ctx, options)
			return list, err
		},
	}
}
