// Package headroom plans one node: it sizes the pool of headroom, shares it among
// the containers, checks that the node fits, and picks the pods to evict if not.
package headroom

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// Demand is what one container needs of one resource, after the guard rails.
type Demand struct {
	Base, Peak model.Amount
	// Min and Max bound the request. With the two equal, it stays out of the pool.
	Min, Max model.Amount
}

// Pinned is the demand of a request that is already decided.
func Pinned(request model.Amount) Demand { return Demand{request, request, request, request} }

// Spike is how far the peak is above the base.
func (d Demand) Spike() model.Amount { return max(d.Peak-d.Base, 0) }

// Strategy sizes a node's pool for one resource.
type Strategy func(demands []Demand) model.Amount

// MaxSpike assumes that one container spikes at a time.
func MaxSpike(demands []Demand) model.Amount {
	var pool model.Amount
	for _, d := range demands {
		pool = max(pool, d.Spike())
	}
	return pool
}

// Peak assumes that all containers spike at once, and so shares nothing.
func Peak(demands []Demand) model.Amount {
	var pool model.Amount
	for _, d := range demands {
		pool += d.Spike()
	}
	return pool
}

// Shares divides a pool in proportion to the spikes. They sum to the pool
// exactly: what division leaves over goes to the largest remainders.
func Shares(pool model.Amount, demands []Demand) []model.Amount {
	shares := make([]model.Amount, len(demands))
	total := Peak(demands)
	if total == 0 {
		return shares
	}
	remainders, order := make([]model.Amount, len(demands)), make([]int, len(demands))
	left := pool
	for i, d := range demands {
		shares[i], remainders[i] = scale(pool, d.Spike(), total)
		order[i] = i
		left -= shares[i]
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(remainders[b], remainders[a]) })
	for _, i := range order[:left] {
		shares[i]++
	}
	return shares
}

// scale is a × part ÷ whole, for a part no larger than the whole. Bytes times bytes overflow 64 bits.
func scale(a, part, whole model.Amount) (quotient, remainder model.Amount) {
	high, low := bits.Mul64(uint64(a), uint64(part))
	q, r := bits.Div64(high, low, uint64(whole))
	return model.Amount(q), model.Amount(r)
}

// Requests gives each container its base and its share of the pool, rounded up.
func Requests(r model.Resource, pool model.Amount, demands []Demand) []model.Amount {
	requests := Shares(pool, demands)
	for i, d := range demands {
		requests[i] = min(max((d.Base+requests[i]).RoundUp(r.Step()), d.Min), d.Max)
	}
	return requests
}
