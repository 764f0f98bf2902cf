package cost

import (
	"cmp"
	"slices"

	"github.com/tare-k8s/tare/internal/config/pricefile"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

// GPUPrice is what one whole GPU costs in an hour.
type GPUPrice struct {
	Hourly float64
	Source model.PriceSource
}

// GPUPrices has the price of a GPU on each node that has any, and Flat for the rest.
type GPUPrices struct {
	Currency string
	Nodes    map[string]GPUPrice
	Flat     GPUPrice
}

// PriceGPUs gives each GPU the part of its node's price that the bill charges to a pod that requests it. readings is as Input.GPUs.
func PriceGPUs(prices *pricefile.List, nodes []*model.Node, readings []model.GPUHour) GPUPrices {
	out := GPUPrices{Currency: prices.Currency, Nodes: map[string]GPUPrice{}, Flat: GPUPrice{prices.GPU, model.PriceFlat}}
	p := newPricer(prices, readings)
	if p.gpuPlaceholder {
		out.Flat.Source = model.PricePlaceholder
	}
	for _, node := range nodes {
		m := &machine{node: node, object: fit.DescribedNode(node)}
		switch _, source := p.price(m); {
		case m.gpus.count == 0:
		case source == model.PriceFromFile || source == model.PriceFromOpenCost:
			out.Nodes[node.Name] = GPUPrice{m.gpuPrice / float64(m.gpus.count), source}
		default:
			out.Nodes[node.Name] = out.Flat
		}
	}
	return out
}

// LessExact is the less exact of two sources, of which one may be empty.
func LessExact(a, b model.PriceSource) model.PriceSource {
	return sources[max(slices.Index(sources, a), slices.Index(sources, b))]
}

// sources are in the order of their exactness.
var sources = []model.PriceSource{model.PriceFromFile, model.PriceFromOpenCost, model.PriceFlat, model.PricePlaceholder}

// pricer is a list of prices, and knows which of its flat ones the user has left at their defaults.
type pricer struct {
	*pricefile.List
	placeholders, gpuPlaceholder bool
	// readings has the GPUs of each node.
	readings map[string][]*model.GPUHour
}

func newPricer(prices *pricefile.List, readings []model.GPUHour) pricer {
	placeholders, gpuPlaceholder := prices.Placeholders()
	return pricer{prices, placeholders, gpuPlaceholder, byNode(readings)}
}

// price gives a node its price for an hour, and splits that as the flat prices would. It returns the node's pool.
func (p pricer) price(m *machine) (pool model.Pool, source model.PriceSource) {
	t := cmp.Or(p.Type(firstLabel(m.object, typeLabels)), &pricefile.Type{})
	m.gpus = countGPUs(m, t.GPUs, p.readings[m.node.Name])
	capacity, gpus := m.node.Capacity.Max(m.node.Allocatable), m.gpus.count
	pool = poolOf(m.object, capacity, gpus)
	flat := load{cpu: cores(capacity.CPU) * p.Hourly[model.CPU], memory: gib(capacity.Memory) * p.Hourly[model.Memory], gpu: float64(gpus) * p.GPU}
	var listed bool
	switch m.price, listed = t.Hourly[pool.CapacityType]; {
	case listed:
		source = model.PriceFromFile
	case m.node.Price > 0:
		m.price, source = m.node.Price, model.PriceFromOpenCost
	case p.placeholders || gpus > 0 && p.gpuPlaceholder:
		m.price, source = flat.sum(), model.PricePlaceholder
	default:
		m.price, source = flat.sum(), model.PriceFlat
	}
	// Flat prices of 0 say nothing of the split.
	if flat.sum() == 0 {
		flat = load{cpu: 1, memory: 1}
	}
	units := m.allocatable
	m.gpuPrice, units[gpu] = m.price*flat[gpu]/flat.sum(), m.gpus.units
	for d, has := range units {
		if has > 0 {
			m.unitPrices[d] = m.price * flat[d] / flat.sum() / has
		}
	}
	return pool, source
}
