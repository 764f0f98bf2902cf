package qos

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tare-k8s/tare/internal/rules/qos"
)

// metrics are all vectors, so that a replica that doesn't lead shows no series.
type metrics struct {
	valid, active, pods *prometheus.GaugeVec
	// shown is the configuration whose policies have series.
	shown *qos.Config
}

func newMetrics(registry prometheus.Registerer) metrics {
	f := promauto.With(registry)
	return metrics{
		valid: f.NewGaugeVec(prometheus.GaugeOpts{
			Name: "tare_applier_qos_config_valid", Help: "0 while the ConfigMap is refused, else 1.",
		}, nil),
		active: f.NewGaugeVec(prometheus.GaugeOpts{
			Name: "tare_applier_qos_policy_active", Help: "1 while a policy is Active, else 0.",
		}, []string{"policy", "scope"}),
		pods: f.NewGaugeVec(prometheus.GaugeOpts{
			Name: "tare_applier_qos_pods", Help: "Pods that had a policy's level at the last check.",
		}, []string{"policy"}),
	}
}

func (m *metrics) publish(policies *qos.Config, valid bool, now time.Time, podsByPolicy map[string]int) {
	if m.shown != policies {
		m.shown = policies
		m.active.Reset()
		m.pods.Reset()
	}
	gauge := map[bool]float64{true: 1}
	m.valid.WithLabelValues().Set(gauge[valid])
	for _, p := range policies.Policies() {
		m.active.WithLabelValues(p.Name, p.Scope).Set(gauge[p.Active(now)])
		m.pods.WithLabelValues(p.Name).Set(float64(podsByPolicy[p.Name]))
	}
}
