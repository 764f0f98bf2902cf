package collector_test

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// No pod is at level -1 any more, as when the collector backfills or catches up after a window.
func TestTheAgentsMetricMarksSuppressedMinutes(t *testing.T) {
	const limit = "tare_agent_suppressed_pod_limit_cores"
	h, night := last(4*time.Hour), scrapes{ago(3 * time.Hour), ago(2 * time.Hour), 30 * time.Second}
	held := append(h.usage("pod=direct", 0.05, mib),
		h.counter(pressureMetric, "job=kubelet namespace=shop container=app pod=direct", 0.9),
		night.gauge(limit, "job=agent node=n1 namespace=shop pod=direct", 0.05),
		night.gauge(limit, "job=agent-pods node=n1 namespace=tare pod=agent exported_namespace=shop exported_pod=renamed", 0.05),
		night.gauge(limit, "job=agent node=n1 namespace=other pod=free", 0.05))
	p := prometheus(t, held, h.usage("pod=renamed", 0.05, mib), h.usage("pod=free", 1, mib))
	for _, namespaces := range [][]string{nil, {"shop"}} {
		r := newRig(p.URL)
		r.Collector.Backfill, r.Collector.Namespaces = 4*time.Hour, namespaces
		r.once(t)
		for minute, want := range map[time.Time]bool{
			night.from: false, night.from.Add(time.Minute): true, night.to: true,
			// The 5-minute rate is still held down.
			night.to.Add(4 * time.Minute): true, night.to.Add(5 * time.Minute): false, end: false,
		} {
			for _, pod := range []string{"direct", "renamed", "free"} {
				equal(t, pod+" constrained at "+minute.Format(time.TimeOnly), r.sample(pod, minute).Constrained, want && pod != "free")
			}
		}
		equal(t, "demand while suppressed", r.sample("direct", night.to).Demand(model.CPU), model.Microcores(0.05))
		equal(t, "demand afterwards", r.sample("direct", end).Demand(model.CPU), model.Microcores(0.095))
	}
}
