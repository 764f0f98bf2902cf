package live

import (
	"context"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// incidents remembers, for each workload, what has been recorded on any of its pods.
// That bridges the time until a recommender run knows it, also if the pod is gone by then.
type incidents struct {
	mu sync.RWMutex
	// The inner maps are replaced, never changed, so readers may keep them.
	byWorkload map[model.Workload]map[string]model.Incidents
	swept      time.Time
}

func (in *incidents) of(w model.Workload) map[string]model.Incidents {
	in.mu.RLock()
	defer in.mu.RUnlock()
	return in.byWorkload[w]
}

func (in *incidents) add(pod *model.Pod, now time.Time) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.byWorkload == nil {
		in.byWorkload = map[model.Workload]map[string]model.Incidents{}
	}
	known := map[string]model.Incidents{}
	maps.Copy(known, in.byWorkload[pod.Workload()])
	for _, c := range pod.Containers {
		known[c.Name] = known[c.Name].Merge(c.Incidents, now)
	}
	in.byWorkload[pod.Workload()] = known

	if now.Sub(in.swept) > time.Hour {
		in.swept = now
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

// followIncidents reads the annotation of every pod, on every replica, since any may serve the webhook.
// It returns once it has been through the pods that exist.
func (c *Cluster) followIncidents(ctx context.Context) error {
	note := func(pod *corev1.Pod) {
		if pod.Annotations[model.KeyIncidents] == "" {
			return
		}
		// After a failure the pod's next update tries again, and the recommender reads the annotation too.
		if owners, err := kube.Owners(ctx, pod, c.owner, nil); err == nil {
			c.incidents.add(new(kube.Pod(pod, kube.Refs(owners), nil)), c.clock.Now())
		}
	}
	if err := Follow(ctx, c.cache, &corev1.Pod{}, note, func(*corev1.Pod) {}, nil); ctx.Err() == nil {
		return err
	}
	return nil
}
