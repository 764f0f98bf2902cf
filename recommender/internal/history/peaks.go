package history

import "time"

// Peaks picks, by their starts, the hours of each maximum that sizing takes: the week's, and the same hour's.
func (c Calendar) Peaks() []func(time.Time) bool {
	return []func(time.Time) bool{
		func(start time.Time) bool { _, ok := c.index(start); return ok },
		func(start time.Time) bool { i, ok := c.index(start); return ok && c.sameHour[i] },
	}
}
