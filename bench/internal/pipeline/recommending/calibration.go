package recommending

import (
	"math/rand/v2"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// calibration is a week of residuals for each node, about normal. A real one takes a day of runs to gather.
func calibration(strategy string, nodes int, now time.Time) model.Calibration {
	// The layout of a stored histogram. The run isn't calibrated if this is wrong, which is checked.
	const period, bins, middle, spread = 6 * time.Hour, 1110, 210, 15
	c, random := model.Calibration{Strategy: strategy}, rand.New(rand.NewPCG(1, 2))
	for start := now.Add(-7 * day).Truncate(period); start.Before(now); start = start.Add(period) {
		for _, r := range model.AllResources {
			p := model.Period{Start: start, Bins: make([]int32, bins), Minutes: int64(nodes) * int64(period.Minutes())}
			for range p.Minutes {
				p.Bins[middle+int(spread*random.NormFloat64())]++
			}
			p.Observed, p.Overloaded = p.Minutes, p.Minutes/500
			c.Periods[r] = append(c.Periods[r], p)
		}
	}
	return c
}
