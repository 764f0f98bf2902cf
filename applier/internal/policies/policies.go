// Package policies keeps the cluster's ResourcePolicies compiled, in memory, on every replica.
// The CRD may be absent, or be installed later.
package policies

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/stage"
	"github.com/tare-k8s/tare/internal/placement"
)

// Entry is a policy as stored, with its rules.
type Entry struct {
	Object *scheduling.ResourcePolicy
	// Policy of an invalid entry has no units, and is nil unless it can still select pods. The extender refuses those.
	Policy  *placement.Policy
	Invalid error
}

func newEntry(object *scheduling.ResourcePolicy) Entry {
	policy, invalid := placement.Compile(object)
	if invalid != nil {
		policy, _ = placement.Compile(&scheduling.ResourcePolicy{ObjectMeta: object.ObjectMeta, Spec: scheduling.ResourcePolicySpec{PodSelector: object.Spec.PodSelector}})
	}
	return Entry{Object: object, Policy: policy, Invalid: invalid}
}

// Entries are a namespace's policies, by name. They are shared, and never changed.
type Entries []Entry

// Governing lists the policies that select a pod.
func (entries Entries) Governing(pod *corev1.Pod) (found []*placement.Policy) {
	for _, e := range entries {
		if e.Policy != nil && e.Policy.Governs(pod) {
			found = append(found, e.Policy)
		}
	}
	return found
}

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
		// An informer would retry a refusal for ever, in silence, and keep the other caches from counting as filled.
		err := w.stage.Manager.GetAPIReader().List(ctx, &scheduling.ResourcePolicyList{}, client.Limit(1))
		absent := meta.IsNoMatchError(err) || apierrors.IsNotFound(err)
		if w.known.Store(absent); err == nil {
			err = w.follow(ctx)
		}
		if w.tried.Store(true); err == nil || ctx.Err() != nil {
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

func (w *Watch) follow(ctx context.Context) error {
	informer, err := w.stage.Manager.GetCache().GetInformer(ctx, &scheduling.ResourcePolicy{})
	if err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(o any) { w.put(o, true) },
		UpdateFunc: func(_, o any) { w.put(o, true) },
		DeleteFunc: func(o any) { w.put(o, false) },
	})
	if err != nil {
		return err
	}
	w.known.Store(toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced))
	return nil
}

func (w *Watch) put(o any, exists bool) {
	if gone, ok := o.(toolscache.DeletedFinalStateUnknown); ok {
		o = gone.Obj
	}
	object := o.(*scheduling.ResourcePolicy)
	defer w.changed(object.Namespace)
	w.mu.Lock()
	defer w.mu.Unlock()
	entries := slices.DeleteFunc(slices.Clone(w.byNamespace[object.Namespace]), func(e Entry) bool { return e.Object.Name == object.Name })
	if exists {
		entries = append(entries, newEntry(object))
		slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Object.Name, b.Object.Name) })
	}
	if w.byNamespace[object.Namespace] = entries; len(entries) == 0 {
		delete(w.byNamespace, object.Namespace)
	}
}
