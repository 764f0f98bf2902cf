package testenv

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics are a program's, by name.
type Metrics map[string]*dto.MetricFamily

// Scrape reads /metrics of the server at a URL.
func Scrape(ctx context.Context, url string) (Metrics, error) {
	page, err := fetch(ctx, http.DefaultClient, url+"/metrics")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(strings.NewReader(page))
}

// Sum adds up a metric's series, or those in which a label has the given value. Of a histogram it takes the count.
func (all Metrics) Sum(name, value string) (total float64) {
	for _, m := range all[name].GetMetric() {
		if value == "" || slices.ContainsFunc(m.GetLabel(), func(l *dto.LabelPair) bool { return l.GetValue() == value }) {
			total += m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return total
}

// Sum is Metrics.Sum for a registry in this process.
func Sum(t testing.TB, registry prometheus.Gatherer, name, value string) (total float64) {
	t.Helper()
	families, err := registry.Gather()
	must(t, err)
	for _, family := range families {
		total += Metrics{family.GetName(): family}.Sum(name, value)
	}
	return total
}
