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

// Noise reports whether a change from current to target is too small to be worth a write.
func Noise(r model.Resource, current, target model.Amount) bool {
	if current == 0 {
		return target == 0
	}
	return max(target-current, current-target) < max(current*deadBandPercent/100, deadBandLeast[r])
}

// DeadBand gives the requests to write on one node. It leaves out changes that
// are noise, except the largest raises needed to keep the node's total at the plan's.
func DeadBand(r model.Resource, current, target []model.Amount) []model.Amount {
	next := slices.Clone(target)
	var short model.Amount
	var raises []int
	for i := range next {
		if !Noise(r, current[i], target[i]) {
			continue
		}
		next[i] = current[i]
		short += target[i] - current[i]
		if target[i] > current[i] {
			raises = append(raises, i)
		}
	}
	slices.SortStableFunc(raises, func(a, b int) int { return cmp.Compare(target[b]-current[b], target[a]-current[a]) })
	for _, i := range raises {
		if short <= 0 {
			break
		}
		next[i] = target[i]
		short -= target[i] - current[i]
	}
	return next
}
