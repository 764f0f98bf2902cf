package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/tare-k8s/tare/agent/internal/suppress"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// podWatch knows which of the node's pods may be suppressed. A silent watch proves nothing, so it also
// reads their namespaces again and again: that shows both a pause and whether the API server is there.
type podWatch struct {
	opts     Options
	api      typedcorev1.CoreV1Interface
	informer cache.SharedInformer

	mu              sync.Mutex
	podsErr, getErr error
	namespaces      map[string]pauses
}

// pauses is a namespace's markers, and when they were read.
type pauses struct {
	model.Meta
	read time.Time
}

func newPodWatch(opts Options) (*podWatch, error) {
	api, err := typedcorev1.NewForConfig(opts.Kube)
	if err != nil {
		return nil, err
	}
	w := &podWatch{opts: opts, api: api}
	own := fields.OneTermEqualSelector("spec.nodeName", opts.Config.Node).String()
	w.informer = cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.FieldSelector = own
			return api.Pods("").List(ctx, o)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.FieldSelector = own
			changes, err := api.Pods("").Watch(ctx, o)
			// A streaming list that the server refuses is followed by a plain one.
			if err == nil || o.SendInitialEvents == nil {
				w.watched(err)
			}
			return changes, err
		},
	}, &corev1.Pod{}, 0)
	return w, w.informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { w.watched(err) })
}

func (w *podWatch) watched(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.podsErr = err
}

func (w *podWatch) eligible() (pods []*corev1.Pod) {
	for _, object := range w.informer.GetStore().List() {
		if pod, ok := object.(*corev1.Pod); ok && suppress.Eligible(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.UID, b.UID) })
	return pods
}

// refresh reads the namespaces that matter and are due. With no eligible pod, it asks for nothing.
func (w *podWatch) refresh(ctx context.Context) {
	w.mu.Lock()
	old, watching := w.namespaces, w.podsErr == nil
	w.mu.Unlock()
	if !watching {
		return
	}
	fresh := map[string]pauses{}
	for _, pod := range w.eligible() {
		fresh[pod.Namespace], fresh[metav1.NamespaceSystem] = old[pod.Namespace], old[metav1.NamespaceSystem]
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var failure error
	for name, known := range fresh {
		if w.opts.Clock.Since(known.read) < min(w.opts.Config.Interval, w.opts.Config.SpecTimeout/2) {
			continue
		}
		namespace, err := w.api.Namespaces().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			failure = fmt.Errorf("read a namespace's pause marker: %w", err)
			break
		}
		fresh[name] = pauses{kube.Meta(namespace, []string{model.KeyPaused, model.KeyClusterPaused}), w.opts.Clock.Now()}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.namespaces, w.getErr = fresh, failure
}

// suppressible lists the eligible pods that are known not to be paused, and says what could not be read.
func (w *podWatch) suppressible() ([]*corev1.Pod, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	stops := func(namespace, marker string) bool {
		p := w.namespaces[namespace]
		return w.opts.Clock.Since(p.read) >= w.opts.Config.SpecTimeout || p.Pauses(marker)
	}
	return slices.DeleteFunc(w.eligible(), func(pod *corev1.Pod) bool {
		return stops(metav1.NamespaceSystem, model.KeyClusterPaused) || stops(pod.Namespace, model.KeyPaused)
	}), errors.Join(w.podsErr, w.getErr)
}
