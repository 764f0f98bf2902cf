package heal

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/kube"
)

// shown is how long a kill keeps its series.
const shown = time.Hour

// A pod's record thins out the kills of a loop, so it can give their time but not their count.
// The labels avoid namespace, pod and container, which a scrape overwrites with the applier's own.
var lastKillDesc = prometheus.NewDesc("tare_applier_last_oom_kill_timestamp_seconds",
	"The latest OOM kill of a container in apply mode, for an hour after it.", []string{"pod_namespace", "pod_name", "container_name"}, nil)

// lastKills reads the cache at each scrape, so a pod that is gone leaves no series.
func (c *Controller) lastKills(out chan<- prometheus.Metric) {
	if c.Cluster.Ready() != nil {
		return
	}
	for pod := range c.Cluster.Pods() {
		for container, at := range lastKillsOf(pod, c.Clock.Now()) {
			out <- prometheus.MustNewConstMetric(lastKillDesc, prometheus.GaugeValue, float64(at.Unix()), pod.Namespace, pod.Name, container)
		}
	}
}

func lastKillsOf(pod *corev1.Pod, now time.Time) map[string]time.Time {
	last := map[string]time.Time{}
	for container, incidents := range kube.Incidents(pod) {
		for _, kill := range incidents.Kills {
			if now.Sub(kill.At) < shown && kill.At.After(last[container]) {
				last[container] = kill.At
			}
		}
	}
	return last
}
