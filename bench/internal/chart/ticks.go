package chart

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// decades labels each power of ten as a percentage.
func decades(low, high float64) []plot.Tick {
	var ticks []plot.Tick
	for exponent := int(math.Floor(math.Log10(low))); math.Pow10(exponent) <= high; exponent++ {
		for n := 1.0; n < 10; n++ {
			tick := plot.Tick{Value: n * math.Pow10(exponent)}
			if n == 1 {
				tick.Label = strconv.FormatFloat(math.Pow10(exponent+2), 'f', -1, 64) + "%"
			}
			if low <= tick.Value && tick.Value <= high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}

// evenly labels at most ten round values from 0, where the library would label three.
func evenly(_, high float64) []plot.Tick {
	unit := math.Pow10(int(math.Ceil(math.Log10(high))) - 1)
	switch {
	case high < 2*unit:
		unit /= 5
	case high < 5*unit:
		unit /= 2
	}
	var ticks []plot.Tick
	for n := 0.0; n*unit <= high; n++ {
		ticks = append(ticks, plot.Tick{Value: n * unit, Label: strconv.FormatFloat(n*unit, 'f', -1, 32)})
	}
	return ticks
}
