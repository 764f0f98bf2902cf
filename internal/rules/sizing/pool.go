package sizing

import (
	"cmp"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// Demand is what one container needs of one resource, after the guard rails.
type Demand struct {
	Base, Peak model.Amount
	// Min and Max bound the request.
	Min, Max model.Amount
	// Need and Expected are those of a request that is already decided. Either may be below it.
	Need, Expected model.Amount
}

// Pinned is the demand of a request that is already decided.
func Pinned(request model.Amount) Demand {
	return Demand{Base: request, Peak: request, Min: request, Max: request, Need: request, Expected: request}
}

// Spike is how far the peak is above the base.
func (d Demand) Spike() model.Amount { return max(d.Peak-d.Base, 0) }

// Sharing is a node's pool of one resource, and each container's request.
type Sharing struct {
	Pool     model.Amount
	Requests []model.Amount
}

// Strategy sizes a node's pool for one resource, and shares it.
type Strategy func(r model.Resource, demands []Demand) Sharing

// MaxSpike assumes that one container spikes at a time.
func MaxSpike(r model.Resource, demands []Demand) Sharing {
	var pool model.Amount
	for _, d := range demands {
		pool = max(pool, d.Spike())
	}
	return share(r, pool, demands)
}

// AllSpikes is the strategy `peak`. It assumes that all containers spike at once, and so shares nothing.
func AllSpikes(r model.Resource, demands []Demand) Sharing { return share(r, spikes(demands), demands) }

// Settled is the strategy `calibrated`. Its requests are decided for the whole workload, so that they hold on any node.
func Settled(_ model.Resource, demands []Demand) Sharing {
	s := Sharing{Pool: spikes(demands), Requests: make([]model.Amount, len(demands))}
	for i := range demands {
		s.Requests[i] = demands[i].Peak
	}
	return s
}

func spikes(demands []Demand) (sum model.Amount) {
	for _, d := range demands {
		sum += d.Spike()
	}
	return sum
}

// share gives each container its base and its share of the pool, rounded up.
func share(r model.Resource, pool model.Amount, demands []Demand) Sharing {
	requests := shares(pool, demands)
	for i, d := range demands {
		requests[i] = min(max((d.Base+requests[i]).RoundUp(r.Step()), d.Min), d.Max)
	}
	return Sharing{pool, requests}
}

// shares divides a pool in proportion to the spikes. They sum to the pool
// exactly: what division leaves over goes to the largest remainders.
func shares(pool model.Amount, demands []Demand) []model.Amount {
	parts := make([]model.Amount, len(demands))
	total := spikes(demands)
	if total == 0 {
		return parts
	}
	remainders := make([]model.Amount, len(demands))
	left := pool
	for i, d := range demands {
		parts[i], remainders[i] = pool.Scale(d.Spike(), total)
		left -= parts[i]
	}
	for _, i := range largestFirst(remainders)[:left] {
		parts[i]++
	}
	return parts
}

// largestFirst lists the indexes of the amounts in that order.
func largestFirst(amounts []model.Amount) []int {
	order := make([]int, len(amounts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(amounts[b], amounts[a]) })
	return order
}
