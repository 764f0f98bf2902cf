package guard

import "github.com/tare-k8s/tare/internal/model"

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
