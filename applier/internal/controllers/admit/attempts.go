package admit

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// The API server validates a pod after the webhook, and tells it nothing. A policy that demands a CPU limit shows
// only in that a controller keeps asking, and no sized pod of it appears.
const (
	// leastAttempts and leastWait are more than a name that is taken, or a cache that lags, accounts for.
	leastAttempts = 5
	leastWait     = 10 * time.Second
	// attemptMemory is well above a controller's longest back-off, which is 1,000 seconds.
	attemptMemory = time.Hour
)

var notCreated = guard.Skip(model.CodeNotCreated, "the sized pods were not created, so new ones are left as declared for an hour: "+
	"see the controller's FailedCreate events, and set %s=cpu if a policy requires that limit", model.KeyKeepLimits)

// attempts counts, for each controller, the pods that were sized since the last that appeared. Each replica keeps its own.
type attempts struct {
	mu      sync.Mutex
	byOwner map[live.Owner]streak
	swept   time.Time
}

type streak struct {
	count       int
	first, last time.Time
}

// seemsRefused takes note of a pod that is about to be sized, unless it reports that the earlier ones came to nothing.
func (h *Handler) seemsRefused(ctx context.Context, r *Request, now time.Time) bool {
	if r.DryRun || !r.byController() {
		return false
	}
	// A full quota refuses the declared size too, and may have room for a smaller one sooner.
	full, _ := h.Cluster.FullQuotas(ctx, &r.Pod, nil)
	if slices.ContainsFunc(full, func(q corev1.ResourceQuota) bool { return len(q.Spec.Scopes) == 0 && q.Spec.ScopeSelector == nil }) {
		return false
	}
	return h.attempts.exhausted(live.OwnerOf(&r.Pod), now)
}

// byController reports whether the pod's creator tries again by itself. A person sees the error instead.
func (r *Request) byController() bool {
	// The controller manager may run under any name.
	stock := slices.ContainsFunc(r.Pod.ManagedFields, func(m metav1.ManagedFieldsEntry) bool { return m.Manager == "kube-controller-manager" })
	return metav1.GetControllerOfNoCopy(&r.Pod) != nil && (stock || strings.HasPrefix(r.UserInfo.Username, "system:"))
}

// exhausted counts one more, unless there have been enough.
func (a *attempts) exhausted(owner live.Owner, now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byOwner == nil {
		a.byOwner = map[live.Owner]streak{}
	}
	if now.Sub(a.swept) >= attemptMemory {
		a.swept = now
		maps.DeleteFunc(a.byOwner, func(_ live.Owner, s streak) bool { return now.Sub(s.last) >= attemptMemory })
	}
	s := a.byOwner[owner]
	if now.Sub(s.last) >= attemptMemory {
		s = streak{first: now}
	}
	if s.count >= leastAttempts && now.Sub(s.first) >= leastWait {
		return true
	}
	a.byOwner[owner] = streak{count: s.count + 1, first: s.first, last: now}
	return false
}

// created ends a controller's streak, if the pod was sized.
func (a *attempts) created(pod *corev1.Pod) {
	if pod.Annotations[model.KeyAdmittedResources] != "" {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.byOwner, live.OwnerOf(pod))
	}
}
