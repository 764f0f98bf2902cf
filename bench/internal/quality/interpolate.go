package quality

import (
	"math"

	"github.com/tare-k8s/tare/internal/model"
)

// crossing is where a sweep has some overload.
type crossing struct{ setting, reserved float64 }

// cross finds where a sweep has an overload, and never extrapolates. Of several places it
// takes the cheapest, which favours the peer.
func cross(sweep []Point, r model.Resource, overload float64) (best crossing, found bool) {
	for i := 1; i < len(sweep); i++ {
		a, b := Of(sweep[i-1].Score, r), Of(sweep[i].Score, r)
		if overload < min(a.Overload, b.Overload) || overload > max(a.Overload, b.Overload) {
			continue
		}
		t := position(a.Overload, b.Overload, overload)
		c := crossing{between(sweep[i-1].Setting, sweep[i].Setting, t), between(a.Reserved, b.Reserved, t)}
		if !found || c.reserved < best.reserved {
			best, found = c, true
		}
	}
	return best, found
}

// position is how far x lies from a to b, on the chart's log axis unless an end is 0.
func position(a, b, x float64) float64 {
	switch {
	case a == b:
		return 0
	case a == 0 || b == 0:
		return (x - a) / (b - a)
	}
	return math.Log(x/a) / math.Log(b/a)
}

func between(a, b, t float64) float64 { return a + t*(b-a) }
