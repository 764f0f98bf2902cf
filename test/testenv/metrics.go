package testenv

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

// Sum adds up a metric's series, or those whose first label has the given value.
func Sum(t testing.TB, registry prometheus.Gatherer, name, label string) (total float64) {
	t.Helper()
	families, err := registry.Gather()
	must(t, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == name && (label == "" || m.GetLabel()[0].GetValue() == label) {
				total += m.GetCounter().GetValue() + m.GetGauge().GetValue()
			}
		}
	}
	return total
}
