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

// PriceGPUs gives each GPU the part of its node's price that the bill charges to a pod that requests it.
func PriceGPUs(prices *pricefile.List, nodes []*model.Node) GPUPrices {
	out := GPUPrices{Currency: prices.Currency, Nodes: map[string]GPUPrice{}, Flat: GPUPrice{prices.GPU, model.PriceFlat}}
	p := newPricer(prices)
	if p.gpuPlaceholder {
		out.Flat.Source = model.PricePlaceholder
	}
	for _, node := range nodes {
		object := fit.DescribedNode(node)
		// A node that shares its GPUs advertises more than its type has, or none if it offers them as MIG slices or through DRA.
		listed := cmp.Or(prices.Type(firstLabel(object, typeLabels)), &pricefile.Type{}).GPUs
		counted := *node
		if counted.Hardware.GPU.Count = cmp.Or(node.Hardware.GPU.Count, listed); counted.Hardware.GPU.Count == 0 {
			continue
		}
		m := &machine{node: &counted, object: object, allocatable: load{gpu: float64(cmp.Or(listed, node.Hardware.GPU.Count))}}
		out.Nodes[node.Name] = out.Flat
		if _, source := p.price(m); source == model.PriceFromFile || source == model.PriceFromOpenCost {
			out.Nodes[node.Name] = GPUPrice{m.unitPrices[gpu], source}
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
}

func newPricer(prices *pricefile.List) pricer {
	placeholders, gpuPlaceholder := prices.Placeholders()
	return pricer{prices, placeholders, gpuPlaceholder}
}

// price gives a node its price for an hour, and splits that as the flat prices would. It returns the node's pool.
func (p pricer) price(m *machine) (pool model.Pool, source model.PriceSource) {
	capacity, gpus := m.node.Capacity.Max(m.node.Allocatable), m.node.Hardware.GPU.Count
	pool = poolOf(m.object, capacity, gpus)
	flat := load{cpu: cores(capacity.CPU) * p.Hourly[model.CPU], memory: gib(capacity.Memory) * p.Hourly[model.Memory], gpu: float64(gpus) * p.GPU}
	var listed bool
	if t := p.Type(pool.InstanceType); t != nil {
		m.price, listed = t.Hourly[pool.CapacityType]
	}
	switch {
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
	for d, has := range m.allocatable {
		if has > 0 {
			m.unitPrices[d] = m.price * flat[d] / flat.sum() / has
		}
	}
	return pool, source
}
