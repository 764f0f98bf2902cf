package live

import (
	"context"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// incidents remembers, for each workload, what has been recorded on any of its pods, and the OOM kills of those that have ended.
// That bridges the time until a recommender run knows it, also if the pod is gone by then.
type incidents struct {
	mu sync.RWMutex
	// The inner maps are replaced, never changed, so readers may keep them.
	byWorkload map[model.Workload]map[string]model.Incidents
	// report may be nil. reported holds the latest kill of each container that it has been given.
	report   func(model.OOMKill, model.Mode)
	reported map[model.SeriesKey]time.Time
	swept    time.Time
}

// alike names the pods that a pod's incidents bear on.
func alike(pod *model.Pod) model.Workload {
	w := pod.Workload()
	if l := pod.Lineage(); l.HasVariants() {
		w.Name = model.VariantName(w.Name, l.Slot)
	}
	return w
}

func (in *incidents) of(pod *model.Pod) map[string]model.Incidents {
	w := alike(pod)
	in.mu.RLock()
	defer in.mu.RUnlock()
	return in.byWorkload[w]
}

func (in *incidents) add(s guard.Subject) {
	pod, now := s.Pod, s.Now
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.byWorkload == nil {
		in.byWorkload, in.reported = map[model.Workload]map[string]model.Incidents{}, map[model.SeriesKey]time.Time{}
	}
	known := map[string]model.Incidents{}
	maps.Copy(known, in.byWorkload[alike(pod)])
	for _, c := range pod.Containers {
		known[c.Name] = known[c.Name].Merge(c.Incidents, now)
		in.reportNew(s, &c)
	}
	in.byWorkload[alike(pod)] = known

	if now.Sub(in.swept) > time.Hour {
		in.swept = now
		maps.DeleteFunc(in.reported, func(_ model.SeriesKey, at time.Time) bool { return now.Sub(at) > model.KillMemory })
		maps.DeleteFunc(in.byWorkload, func(_ model.Workload, containers map[string]model.Incidents) bool {
			for _, c := range containers {
				if !c.Merge(model.Incidents{}, now).Empty() {
					return false
				}
			}
			return true
		})
	}
}

func (in *incidents) reportNew(s guard.Subject, c *model.Container) {
	key := model.SeriesKey{Namespace: s.Pod.Namespace, Pod: s.Pod.Name, Container: c.Name}
	// Merge drops the expired kills, and puts the rest in order.
	for _, kill := range c.Incidents.Merge(model.Incidents{}, s.Now).Kills {
		if in.report != nil && kill.At.After(in.reported[key]) {
			in.reported[key] = kill.At
			in.report(model.OOMKill{SeriesKey: key, Lineage: s.Pod.Lineage(), At: kill.At, Limit: kill.Limit}, s.Mode())
		}
	}
}

// OnKill has report called, on every replica, once for each OOM kill that a pod shows, with the pod's mode.
// It must come before Start, and report must not block.
func (c *Cluster) OnKill(report func(model.OOMKill, model.Mode)) { c.incidents.report = report }

// ownerRetry spaces the tries to find a pod's workload. A pod that has ended may have no further update to try again on.
var ownerRetry = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 12}

// followIncidents reads every pod, on every replica, since any may serve the webhook.
// It returns once it has been through the pods that exist.
func (c *Cluster) followIncidents(ctx context.Context) error {
	note := func(pod *corev1.Pod, ended bool) {
		// The kills of a running pod are left to the healer, which knows the limit that each was under.
		if pod.Annotations[model.KeyIncidents] == "" && (!ended || !podsize.ShowsKill(pod)) {
			return
		}
		if !c.noteIncidents(ctx, pod, ended) {
			go func() {
				_ = wait.ExponentialBackoffWithContext(ctx, ownerRetry, func(ctx context.Context) (bool, error) {
					return c.noteIncidents(ctx, pod, ended), nil
				})
			}()
		}
	}
	changed, deleted := func(pod *corev1.Pod) { note(pod, !kube.Active(pod)) }, func(pod *corev1.Pod) { note(pod, true) }
	if err := Follow(ctx, c.cache, &corev1.Pod{}, changed, deleted, nil); ctx.Err() == nil {
		return err
	}
	return nil
}

// noteIncidents reports whether the pod's workload could be found.
func (c *Cluster) noteIncidents(ctx context.Context, pod *corev1.Pod, ended bool) bool {
	s, err := c.settings(ctx, pod)
	if err != nil {
		return false
	}
	for i := range s.Pod.Containers {
		container := &s.Pod.Containers[i]
		if kill, found := podsize.LastKill(pod, container, s.Now); found && ended {
			container.Incidents.Kills = append(container.Incidents.Kills, kill)
		}
	}
	c.incidents.add(s)
	return true
}
