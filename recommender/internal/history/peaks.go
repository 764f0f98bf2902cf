package history

import "time"

// Peaks picks, by their starts, the hours of each maximum that sizing takes: the whole history's, and the same hour's.
func (c Calendar) Peaks() []func(time.Time) bool {
	return []func(time.Time) bool{
		func(start time.Time) bool { return c.ago(start) >= 0 },
		func(start time.Time) bool { return c.isSameHour(c.ago(start)) },
	}
}
