package quality

import (
	"math"
	"testing"

	"github.com/tare-k8s/tare/internal/backtest"
)

func TestCross(t *testing.T) {
	at := func(setting, nodes, saturated float64) Point {
		return Point{setting, backtest.Score{Nodes: nodes, CPU: backtest.Shares{Saturated: saturated}, Memory: backtest.Shares{Saturated: nodes / 100}}}
	}
	falling := []Point{at(0, 2, 0.1), at(1, 4, 0.001), at(2, 6, 0), at(3, 8, 0)}
	dipping := []Point{at(0, 6, 0.1), at(1, 4, 0.001), at(2, 2, 0.1)}
	for _, c := range []struct {
		name      string
		strategy  Strategy
		saturated float64
		want      crossing
		found     bool
	}{
		{"on the log axis", Strategy{Sweep: falling}, 0.01, crossing{0.5, 3, 0.03}, true},
		{"at a point", Strategy{Sweep: falling}, 0.001, crossing{1, 4, 0.04}, true},
		{"linear toward none", Strategy{Sweep: falling}, 0.0005, crossing{1.5, 5, 0.05}, true},
		{"a peer's cheapest with none", Strategy{Sweep: falling, Peer: true}, 0, crossing{2, 6, 0.06}, true},
		{"riskier than the sweep", Strategy{Sweep: falling}, 0.2, crossing{}, false},
		{"safer than the sweep", Strategy{Sweep: falling[:2]}, 0.0001, crossing{}, false},
		{"a peer's cheaper of two", Strategy{Sweep: dipping, Peer: true}, 0.01, crossing{1.5, 3, 0.03}, true},
		{"Tare's dearer of two", Strategy{Sweep: dipping}, 0.01, crossing{0.5, 5, 0.05}, true},
	} {
		got, found := c.strategy.cross(c.saturated)
		if found != c.found || !(math.Abs(got.setting-c.want.setting)+math.Abs(got.nodes-c.want.nodes)+math.Abs(got.memory-c.want.memory) < 1e-9) {
			t.Errorf("%s: got %+v, %t; want %+v, %t", c.name, got, found, c.want, c.found)
		}
	}
}
