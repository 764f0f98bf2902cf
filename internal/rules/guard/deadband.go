package guard

import (
	"cmp"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// The dead band: a change is worth a write once it passes both a share of the
// running value and a fixed amount.
const deadBandPercent = 10

var deadBandLeast = model.PerResource[model.Amount]{
	model.CPU:    model.Millicores(10).Amount(),
	model.Memory: (16 * model.MiB).Amount(),
}

// InDeadBand reports whether a change from current to target is too small to be worth a write.
func InDeadBand(r model.Resource, current, target model.Amount) bool {
	if current == 0 {
		return target == 0
	}
	return max(target-current, current-target) < max(current*deadBandPercent/100, deadBandLeast[r])
}

// DeadBand gives the sizes to write for the containers of one node. It leaves out changes
// that are noise, except the largest raises needed to keep the node's requests at the plan's total.
func DeadBand(current, target []model.Size) []model.Size {
	next := slices.Clone(target)
	raises := make([]int, 0, len(next))
	for _, r := range model.AllResources {
		raise := func(i int) model.Amount { return target[i].Requests.Get(r) - current[i].Requests.Get(r) }
		var short model.Amount
		raises = raises[:0]
		for i := range next {
			if InDeadBand(r, current[i].Requests.Get(r), target[i].Requests.Get(r)) {
				next[i].Requests.Set(r, current[i].Requests.Get(r))
				if short += raise(i); raise(i) > 0 {
					raises = append(raises, i)
				}
			}
		}
		slices.SortStableFunc(raises, func(a, b int) int { return cmp.Compare(raise(b), raise(a)) })
		for _, i := range raises {
			if short > 0 {
				next[i].Requests.Set(r, target[i].Requests.Get(r))
				short -= raise(i)
			}
		}
		for i := range next {
			// The limit must cover the request, whichever of the two stays.
			request, from, to := next[i].Requests.Get(r), current[i].Limits.Get(r), target[i].Limits.Get(r)
			if from >= request && (InDeadBand(r, from, to) || to > 0 && to < request) {
				next[i].Limits.Set(r, from)
			}
		}
	}
	return next
}
