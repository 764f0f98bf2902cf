package collector

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tare-k8s/tare/collector/internal/promapi"
	"github.com/tare-k8s/tare/internal/model"
)

type metrics struct {
	passes, dropped       *prometheus.CounterVec
	queries               *prometheus.HistogramVec
	gapMinutes            prometheus.Counter
	watermark, containers prometheus.Gauge
}

// newMetrics takes a nil Registerer too.
func newMetrics(r prometheus.Registerer) *metrics {
	auto := promauto.With(r)
	const prefix = "tare_collector_"
	m := &metrics{
		passes: auto.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "passes_total", Help: "Attempts to read and store the new minutes, by result.",
		}, []string{"result"}),
		dropped: auto.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "dropped_samples_total", Help: "Samples that could not be true, by reason.",
		}, []string{"reason"}),
		queries: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "query_duration_seconds", Help: "Requests to Prometheus, by result.",
			Buckets: prometheus.ExponentialBuckets(0.01, 4, 8),
		}, []string{"result"}),
		gapMinutes: auto.NewCounter(prometheus.CounterOpts{
			Name: prefix + "gap_minutes_total", Help: "Minutes recorded as having no usage.",
		}),
		watermark: auto.NewGauge(prometheus.GaugeOpts{
			Name: prefix + "watermark_timestamp_seconds", Help: "The last minute stored.",
		}),
		containers: auto.NewGauge(prometheus.GaugeOpts{
			Name: prefix + "containers", Help: "Containers in the usage that was stored last.",
		}),
	}
	// A counter that starts at 0 lets an alert see its first increase.
	m.passes.WithLabelValues("ok")
	m.passes.WithLabelValues("failed")
	return m
}

func (m *metrics) observePass(err error) {
	result := "ok"
	if err != nil {
		result = "failed"
	}
	m.passes.WithLabelValues(result).Inc()
}

func (m *metrics) observeQuery(took time.Duration, err error) {
	m.queries.WithLabelValues(cmp.Or(string(promapi.KindOf(err)), "ok")).Observe(took.Seconds())
}

func (m *metrics) observeBatch(b *model.Batch) {
	m.watermark.Set(float64(b.Span.To.Unix()))
	m.containers.Set(float64(len(b.Series)))
	for _, gap := range b.Gaps {
		m.gapMinutes.Add(float64(gap.Minutes()))
	}
}
