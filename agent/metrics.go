package agent

import (
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tare-k8s/tare/agent/internal/device"
)

var (
	deviceLabels = []string{"node", "subsystem", "device"}
	wattsDesc    = prometheus.NewDesc("tare_agent_power_watts", "Power that a CPU package or a GPU draws.", deviceLabels, nil)
	joulesDesc   = prometheus.NewDesc("tare_agent_energy_joules_total", "Energy that a CPU package or a GPU has used.", deviceLabels, nil)
)

type meterKey struct{ node, subsystem string }

// metrics serves the latest readings, so that a scrape never touches hardware and a failed read leaves a gap.
type metrics struct {
	results, failedReads *prometheus.CounterVec

	mu       sync.Mutex
	readings map[meterKey][]device.Reading
}

func newMetrics(registry prometheus.Registerer) *metrics {
	m := &metrics{
		readings: map[meterKey][]device.Reading{},
		results: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tare_agent_control_results_total", Help: "Attempts to hold or lift a cap, by result.",
		}, []string{"node", "subsystem", "backend", "result"}),
		failedReads: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tare_agent_telemetry_errors_total", Help: "Reads of power that failed for at least one device.",
		}, []string{"node", "subsystem"}),
	}
	registry.MustRegister(prometheus.CollectorFunc(m.collect), m.results, m.failedReads)
	return m
}

func (m *metrics) controlled(node, subsystem string, r device.Result) {
	m.results.WithLabelValues(node, subsystem, r.Backend, string(r.Outcome)).Inc()
}

func (m *metrics) measured(node, subsystem string, readings []device.Reading, err error) {
	if err != nil {
		m.failedReads.WithLabelValues(node, subsystem).Inc()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readings[meterKey{node, subsystem}] = readings
}

func (m *metrics) forget(node string) {
	m.results.DeletePartialMatch(prometheus.Labels{"node": node})
	m.failedReads.DeletePartialMatch(prometheus.Labels{"node": node})
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.readings, func(key meterKey, _ []device.Reading) bool { return key.node == node })
}

func (m *metrics) collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	latest := maps.Clone(m.readings)
	m.mu.Unlock()
	for key, readings := range latest {
		for _, r := range readings {
			out <- prometheus.MustNewConstMetric(joulesDesc, prometheus.CounterValue, r.Joules, key.node, key.subsystem, r.Device)
			if r.Watts != nil {
				out <- prometheus.MustNewConstMetric(wattsDesc, prometheus.GaugeValue, *r.Watts, key.node, key.subsystem, r.Device)
			}
		}
	}
}
