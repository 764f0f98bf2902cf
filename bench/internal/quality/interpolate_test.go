package quality

import (
	"math"
	"testing"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/model"
)

func TestCross(t *testing.T) {
	at := func(setting, reserved, overload float64) Point {
		return Point{setting, backtest.Score{Memory: backtest.Shares{Reserved: reserved, Overload: overload}}}
	}
	falling := []Point{at(0, 2, 0.1), at(1, 4, 0.001), at(2, 6, 0), at(3, 8, 0)}
	for _, c := range []struct {
		name     string
		sweep    []Point
		overload float64
		want     crossing
		found    bool
	}{
		{"on the log axis", falling, 0.01, crossing{0.5, 3}, true},
		{"at a point", falling, 0.001, crossing{1, 4}, true},
		{"linear toward none", falling, 0.0005, crossing{1.5, 5}, true},
		{"the cheapest with none", falling, 0, crossing{2, 6}, true},
		{"riskier than the sweep", falling, 0.2, crossing{}, false},
		{"safer than the sweep", falling[:2], 0.0001, crossing{}, false},
		{"the cheapest of two", []Point{at(0, 6, 0.1), at(1, 4, 0.001), at(2, 2, 0.1)}, 0.01, crossing{1.5, 3}, true},
	} {
		got, found := cross(c.sweep, model.Memory, c.overload)
		if found != c.found || !(math.Abs(got.setting-c.want.setting)+math.Abs(got.reserved-c.want.reserved) < 1e-9) {
			t.Errorf("%s: got %+v, %t; want %+v, %t", c.name, got, found, c.want, c.found)
		}
	}
}
