package cost

import (
	"math"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
)

// The node's cores cost 2 at flat prices, and each GPU 1.
func TestThePriceFileCountsTheGPUsOfANodeThatAdvertisesNone(t *testing.T) {
	prices := &pricefile.List{
		Prices: config.Prices{Hourly: model.PerResource[float64]{model.CPU: 0.2}, GPU: 1},
		Types:  map[string]*pricefile.Type{"big": {Name: "big", GPUs: 4, Hourly: map[string]float64{model.OnDemand: 12}}},
	}
	for _, advertised := range []int{4, 0} {
		node := &model.Node{
			Name: "n", Meta: model.Meta{Labels: map[string]string{corev1.LabelInstanceTypeStable: "big"}},
			Allocatable: model.Resources{CPU: 10 * model.Core, Memory: model.GiB}, Hardware: model.Hardware{GPU: model.Devices{Count: advertised}},
		}
		if got := PriceGPUs(prices, []*model.Node{node}, nil).Nodes["n"]; math.Abs(got.Hourly-2) > noise || got.Source != model.PriceFromFile {
			t.Errorf("with %d advertised, a GPU costs %v, want 2 from the file", advertised, got)
		}
	}
}
