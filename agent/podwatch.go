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
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// podWatch knows which of the node's pods may be held back. It reads their namespaces for a pause: when a watch
// tells of a change, and again and again, since a silent watch doesn't show whether the API server is there.
type podWatch struct {
	opts     Options
	api      typedcorev1.CoreV1Interface
	informer cache.SharedInformer
	wanted   func(*corev1.Pod) bool

	mu              sync.Mutex
	podsErr, getErr error
	namespaces      map[string]pauses
	// changed names the namespaces that the watch has told of since the last refresh.
	changed map[string]bool
}

// pauses is a namespace's markers, and when they were read.
type pauses struct {
	model.Meta
	read time.Time
	// outdated is true from a change until the next read.
	outdated bool
}

func newPodWatch(opts Options, wanted func(*corev1.Pod) bool) (*podWatch, error) {
	api, err := typedcorev1.NewForConfig(opts.Kube)
	if err != nil {
		return nil, err
	}
	w := &podWatch{opts: opts, api: api, wanted: wanted, changed: map[string]bool{}}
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
		if pod, ok := object.(*corev1.Pod); ok && w.wanted(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.UID, b.UID) })
	return pods
}

// run watches pods and namespaces until ctx ends. A poll as prompt, from every node, would burden the API server.
func (w *podWatch) run(ctx context.Context) {
	var informer sync.WaitGroup
	defer informer.Wait()
	informer.Go(func() { w.informer.RunWithContext(ctx) })
	failures := failureLog{log: w.opts.Log}
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		// This starts with an event for every namespace, which covers the gap since the last watch.
		changes, err := w.api.Namespaces().Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if failures.note(ctx, "namespaces are not watched, so a pause waits for the next interval", err); err != nil {
			return
		}
		defer changes.Stop()
		for event := range changes.ResultChan() {
			namespace, ok := event.Object.(*corev1.Namespace)
			if !ok {
				return
			}
			w.mu.Lock()
			w.changed[namespace.Name] = true
			w.mu.Unlock()
		}
	}, w.opts.Config.Interval)
}

// refresh reads the namespaces that matter and are due. With no eligible pod, it asks for nothing.
func (w *podWatch) refresh(ctx context.Context) {
	w.mu.Lock()
	if w.podsErr != nil {
		w.mu.Unlock()
		return
	}
	old, changed := w.namespaces, w.changed
	w.changed = map[string]bool{}
	w.mu.Unlock()
	fresh := map[string]pauses{}
	for _, pod := range w.eligible() {
		for _, name := range []string{pod.Namespace, metav1.NamespaceSystem} {
			known := old[name]
			known.outdated = known.outdated || changed[name]
			fresh[name] = known
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var failure error
	for name, known := range fresh {
		if !known.outdated && w.opts.Clock.Since(known.read) < min(w.opts.Config.Interval, w.opts.Config.SpecTimeout/2) {
			continue
		}
		namespace, err := w.api.Namespaces().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			failure = fmt.Errorf("read a namespace's pause marker: %w", err)
			break
		}
		fresh[name] = pauses{Meta: kube.Meta(namespace, []string{model.KeyPaused, model.KeyClusterPaused}), read: w.opts.Clock.Now()}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.namespaces, w.getErr = fresh, failure
}

// unpaused lists the eligible pods that are known not to be paused, and says what could not be read.
func (w *podWatch) unpaused() ([]*corev1.Pod, error) {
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
