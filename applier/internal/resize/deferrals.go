package resize

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/stage"
)

// deferrals feeds the metric of how long a raise has been waiting for room.
type deferrals struct {
	mu sync.Mutex
	// oldest holds, for each node with a deferred resize, when its oldest began.
	oldest map[string]time.Time
}

func newDeferrals(s *stage.Stage) *deferrals {
	d := &deferrals{oldest: map[string]time.Time{}}
	promauto.With(s.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tare_applier_longest_deferral_seconds", Help: "How long the oldest deferred resize has waited; 0 without one.",
	}, func() (longest float64) {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, since := range d.oldest {
			longest = max(longest, s.Clock.Since(since).Seconds())
		}
		return longest
	})
	return d
}

func (d *deferrals) observe(node string, pods []*pod) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.oldest, node)
	for _, pod := range pods {
		if c := condition(pod.object, corev1.PodResizePending, corev1.PodReasonDeferred); c != nil {
			if since, ok := d.oldest[node]; !ok || c.LastTransitionTime.Time.Before(since) {
				d.oldest[node] = c.LastTransitionTime.Time
			}
		}
	}
}
