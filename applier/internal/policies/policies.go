// Package policies keeps the cluster's ResourcePolicies compiled, in memory, on every replica.
// The CRD may be absent, or be installed later.
package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/internal/kube"
)

// Watch is safe for concurrent use.
type Watch struct {
	stage   *stage.Stage
	changed func(namespace string)
	known   atomic.Bool
	tried   atomic.Bool

	mu          sync.RWMutex
	byNamespace map[string]Entries
}

// New makes a Watch, to be added to the stage's manager. It calls changed after each change of a
// namespace's policies. With placement switched off there are no policies, and it reads nothing.
func New(s *stage.Stage, changed func(namespace string)) *Watch {
	w := &Watch{stage: s, changed: changed, byNamespace: map[string]Entries{}}
	w.known.Store(!s.Config.Placement.Enabled)
	s.Checks = append(s.Checks, func() error {
		if !w.known.Load() && !w.tried.Load() {
			return errors.New("still reading ResourcePolicies")
		}
		return nil
	})
	return w
}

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

// NeedLeaderElection is false: any replica serves the webhook.
func (w *Watch) NeedLeaderElection() bool { return false }

// Start tries until the policies can be listed, and leaves an informer running.
func (w *Watch) Start(ctx context.Context) error {
	for said := ""; w.stage.Config.Placement.Enabled; {
		installed, err := Installed(ctx, w.stage.Manager.GetAPIReader())
		absent := err == nil && !installed
		if w.known.Store(absent); installed {
			err = w.follow(ctx)
		}
		if w.tried.Store(true); installed && err == nil || ctx.Err() != nil {
			return nil
		}
		if absent {
			err = errors.New("the kind is not installed: run `kubectl apply -f deploy/crds`")
		}
		if err.Error() != said {
			said = err.Error()
			w.stage.Log.Warn("can't read ResourcePolicies, and will keep trying", "error", err)
		}
		select {
		case <-time.After(w.stage.Config.Applier.PollInterval):
		case <-ctx.Done():
			return nil
		}
	}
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

func (w *Watch) follow(ctx context.Context) error {
	set, drop := func(p *scheduling.ResourcePolicy) { w.put(p, true) }, func(p *scheduling.ResourcePolicy) { w.put(p, false) }
	err := live.Follow(ctx, w.stage.Manager.GetCache(), &scheduling.ResourcePolicy{}, set, drop, nil)
	w.known.Store(err == nil)
	return err
}

func (w *Watch) put(object *scheduling.ResourcePolicy, exists bool) {
	defer w.changed(object.Namespace)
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
