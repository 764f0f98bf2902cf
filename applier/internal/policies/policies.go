// Package policies keeps the cluster's ResourcePolicies compiled, in memory, on every replica.
// The CRD may be absent, or be installed later.
package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
)

// findKindEvery is how soon a CRD that is installed later is noticed.
const findKindEvery = 2 * time.Second

// Watch is safe for concurrent use.
type Watch struct {
	config    *config.Config
	log       *slog.Logger
	listeners []Listener
	known     atomic.Bool
	tried     atomic.Bool

	mu          sync.RWMutex
	byNamespace map[string]Entries
}

// Listener hears of a policy that was made or changed, or if exists is false, deleted.
type Listener func(object *scheduling.ResourcePolicy, exists bool)

// New adds a Watch to a manager. With placement switched off there are no policies, and it reads nothing.
func New(m *loop.Manager, cfg *config.Config, log *slog.Logger) (*Watch, error) {
	w := &Watch{config: cfg, log: log, byNamespace: map[string]Entries{}}
	if !cfg.Placement.Enabled {
		w.known.Store(true)
		return w, nil
	}
	m.AddCheck(func() error {
		if !w.known.Load() && !w.tried.Load() {
			return errors.New("still reading ResourcePolicies")
		}
		return nil
	})
	return w, m.OnEveryReplica(func(ctx context.Context) error { return w.start(ctx, m.GetAPIReader(), m.GetCache()) })
}

// OnChange adds a listener. Call it before the manager starts.
func (w *Watch) OnChange(listener Listener) { w.listeners = append(w.listeners, listener) }

// Known reports whether all policies have been read, and the listeners have heard of them.
func (w *Watch) Known() bool { return w.known.Load() }

// In returns a namespace's policies. Until they are known, none doesn't mean that there are none.
func (w *Watch) In(namespace string) (entries Entries, known bool) {
	// In this order, a list that is still filling can't pass as complete.
	known = w.known.Load()
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.byNamespace[namespace], known
}

// Namespaces lists those that have a policy.
func (w *Watch) Namespaces() []string {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return slices.Collect(maps.Keys(w.byNamespace))
}

// start tries until the policies can be listed, and leaves an informer running.
func (w *Watch) start(ctx context.Context, direct client.Reader, informers cache.Cache) error {
	set, drop := func(p *scheduling.ResourcePolicy) { w.put(p, true) }, func(p *scheduling.ResourcePolicy) { w.put(p, false) }
	trying, done := context.WithCancel(ctx)
	defer done()
	loop.Repeat(trying, w.log, min(w.config.Applier.PollInterval, findKindEvery), "read ResourcePolicies", func(context.Context) error {
		installed, err := Installed(ctx, direct)
		absent := err == nil && !installed
		if w.known.Store(absent); installed {
			err = live.Follow(ctx, informers, &scheduling.ResourcePolicy{}, set, drop, nil)
			w.known.Store(err == nil)
		}
		if w.tried.Store(true); absent {
			return errors.New("the kind is not installed: run `kubectl apply -f deploy/crds`")
		} else if err == nil {
			done()
		}
		return err
	})
	return nil
}

// Installed reports whether the cluster has the kind, and fails if Tare may not list it. Ask before starting an
// informer, which would retry a refusal for ever, in silence, and keep the other caches from counting as filled.
func Installed(ctx context.Context, direct client.Reader) (bool, error) {
	switch err := direct.List(ctx, &scheduling.ResourcePolicyList{}, client.Limit(1)); {
	case kube.NotInstalled(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("read ResourcePolicies: %w", err)
	}
	return true, nil
}

func (w *Watch) put(object *scheduling.ResourcePolicy, exists bool) {
	// They run once the lock is released, so that they may call In.
	for _, listener := range w.listeners {
		defer listener(object, exists)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	entries := slices.DeleteFunc(slices.Clone(w.byNamespace[object.Namespace]), func(e Entry) bool { return e.Object.Name == object.Name })
	if exists {
		entries = append(entries, NewEntry(object))
		slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Object.Name, b.Object.Name) })
	}
	if w.byNamespace[object.Namespace] = entries; len(entries) == 0 {
		delete(w.byNamespace, object.Namespace)
	}
}
