package recommender

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
)

type metrics struct {
	runs                             *prometheus.CounterVec
	risk, overload, calibrated       *prometheus.GaugeVec
	containers                       *prometheus.GaugeVec
	duration, lastSuccess, fullNodes prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer) *metrics {
	f := promauto.With(registry)
	m := &metrics{
		runs:        f.NewCounterVec(prometheus.CounterOpts{Name: "tare_recommender_runs_total", Help: "Runs, by result."}, []string{"result"}),
		containers:  f.NewGaugeVec(prometheus.GaugeOpts{Name: "tare_recommender_containers", Help: "Workload containers in the latest run, by status."}, []string{"status"}),
		risk:        f.NewGaugeVec(prometheus.GaugeOpts{Name: "tare_overload_promised_ratio", Help: "The risk: the share of node time for which usage may exceed what the node has."}, []string{"resource"}),
		overload:    f.NewGaugeVec(prometheus.GaugeOpts{Name: "tare_overload_observed_ratio", Help: "The share of node time in the last week for which usage exceeded what the node has."}, []string{"resource"}),
		calibrated:  f.NewGaugeVec(prometheus.GaugeOpts{Name: "tare_overload_calibrated", Help: "1 if requests are sized to the risk; 0 under another strategy, or while evidence is short."}, []string{"resource"}),
		duration:    f.NewGauge(prometheus.GaugeOpts{Name: "tare_recommender_run_duration_seconds", Help: "How long the latest successful run took."}),
		lastSuccess: f.NewGauge(prometheus.GaugeOpts{Name: "tare_recommender_last_success_timestamp_seconds", Help: "The time that the latest successful run decided for."}),
		fullNodes:   f.NewGauge(prometheus.GaugeOpts{Name: "tare_recommender_full_nodes", Help: "Nodes that did not fit in the latest run."}),
	}
	// A counter that first appears at 1 shows no increase, so an alert would miss the first failure.
	m.runs.WithLabelValues("failed")
	return m
}

func (m *metrics) observe(d *model.Decisions, took time.Duration, err error) {
	switch {
	case errors.Is(err, store.ErrBusy):
		m.runs.WithLabelValues("skipped").Inc()
		return
	case err != nil:
		m.runs.WithLabelValues("failed").Inc()
		return
	}
	m.runs.WithLabelValues("succeeded").Inc()
	m.duration.Set(took.Seconds())
	m.lastSuccess.Set(float64(d.At.Unix()))
	m.containers.Reset()
	for i := range d.Workloads {
		m.containers.WithLabelValues(string(d.Workloads[i].Status)).Inc()
	}
	for _, r := range model.AllResources {
		m.observeRisk(r.String(), d.Risks[r])
	}
	full := 0
	for _, node := range d.Nodes {
		if !node.Fits {
			full++
		}
	}
	m.fullNodes.Set(float64(full))
}

func (m *metrics) observeRisk(resource string, p model.RiskStatus) {
	m.risk.WithLabelValues(resource).Set(p.Risk)
	if m.calibrated.WithLabelValues(resource).Set(0); p.Calibrated {
		m.calibrated.WithLabelValues(resource).Set(1)
	}
	// With nothing observed, the series is absent rather than 0.
	if m.overload.DeleteLabelValues(resource); p.ObservedHours > 0 {
		m.overload.WithLabelValues(resource).Set(p.Saturated)
	}
}
