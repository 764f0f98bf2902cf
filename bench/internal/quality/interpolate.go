package quality

import "math"

// crossing is where a sweep has some CPU saturation. memory is its memory saturation there.
type crossing struct{ setting, nodes, memory float64 }

// cross finds where a sweep has a CPU saturation, and never extrapolates. Of several places it takes
// the one that favours the peer: the fewest nodes on its own sweep, and the most on Tare's.
func (s *Strategy) cross(saturated float64) (best crossing, found bool) {
	for i := 1; i < len(s.Sweep); i++ {
		a, b := s.Sweep[i-1], s.Sweep[i]
		if saturated < min(a.CPU.Saturated, b.CPU.Saturated) || saturated > max(a.CPU.Saturated, b.CPU.Saturated) {
			continue
		}
		t := position(a.CPU.Saturated, b.CPU.Saturated, saturated)
		c := crossing{between(a.Setting, b.Setting, t), between(a.Nodes, b.Nodes, t), between(a.Memory.Saturated, b.Memory.Saturated, t)}
		if !found || (c.nodes < best.nodes) == s.Peer {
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
