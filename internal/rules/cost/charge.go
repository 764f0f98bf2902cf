package cost

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// unknownClaims stands for the pods that have GPUs through DRA, where no reading says which has how many.
var unknownClaims = model.Workload{Namespace: "(unknown)", Kind: "ResourceClaim", Name: "(unknown)"}

// charge divides each node's price among its pods' requests and its idle room.
func (e *estimate) charge(g *group) {
	requested, held := make([]float64, len(g.machines)), make([]float64, len(g.machines))
	var unitPrices load
	pods := func(visit func(c *class, m *machine, price, forParts float64)) {
		for c := range g.all {
			for i, m := range c.homes {
				forParts := c.gpuParts[i] * m.unitPrices[gpu]
				visit(c, m, loadOf(c.rules, c.requests).at(m.unitPrices)+forParts, forParts)
			}
		}
	}
	pods(func(_ *class, m *machine, price, forParts float64) {
		requested[m.number], held[m.number] = requested[m.number]+price, held[m.number]+forParts
	})
	pods(func(c *class, m *machine, price, _ float64) {
		// Pods that count at their usage may come to more than the node.
		if requested[m.number] > m.price {
			price *= m.price / requested[m.number]
		}
		if e.Rates[c.workload].Requested += price; c.week == nil || c.oneOff {
			e.Shares[c.workload].Cost += model.MonthHours * price
		}
	})
	for i, m := range g.machines {
		rest := max(m.price-requested[i], 0)
		if unknown := min(m.gpuPrice-held[i], rest); m.unreadClaims && unknown > noise {
			e.furtherRate(model.Rate{Workload: unknownClaims}).Requested += unknown
			rest -= unknown
		}
		e.furtherRate(model.Rate{Pool: e.Bill.Pools[m.line].Pool.Name}).Idle += rest
		unitPrices = unitPrices.plus(m.unitPrices, 1/float64(len(g.machines)))
	}
	for _, c := range g.classes {
		if c.week != nil && !c.oneOff {
			mean := e.mean(c, Current)
			e.Shares[c.workload].Cost += model.MonthHours * (mean.at(unitPrices) + mean[podCount]*c.priceOfParts(g))
		}
	}
}

// furtherRate finds or adds a rate that is none of the workloads'.
func (e *estimate) furtherRate(like model.Rate) *model.Rate {
	at := slices.IndexFunc(e.Rates[len(e.Workloads):], func(r model.Rate) bool { return r.Pool == like.Pool && r.Workload == like.Workload })
	if at < 0 {
		at, e.Rates = len(e.Rates)-len(e.Workloads), append(e.Rates, like)
	}
	return &e.Rates[len(e.Workloads)+at]
}

// priceOfParts is what one pod pays in an hour besides whole GPUs. If none runs, it goes by the first node that has what it requests.
func (c *class) priceOfParts(g *group) (price float64) {
	for i, m := range c.homes {
		price += c.gpuParts[i] * m.unitPrices[gpu] / float64(len(c.homes))
	}
	for i := 0; len(c.homes) == 0 && price == 0 && i < len(g.machines); i++ {
		price = g.machines[i].gpus.requested(c.rules) * g.machines[i].unitPrices[gpu]
	}
	return price
}
