package model

import "time"

// Unmeasured marks a share that has no counters behind it.
const Unmeasured int32 = -1

// FullyThrottled is the Throttled of a container that hits its CPU limit in every period.
const FullyThrottled = 1_000_000

// LimitUse is how near a container came to its limits, at most, over some time.
type LimitUse struct {
	SeriesKey
	// Hour is the start of the UTC hour in which the reading ends. In a Snapshot, which has one LimitUse for each container, it is zero.
	Hour time.Time
	// Unreclaimable is the memory that is not page cache; or Missing.
	Unreclaimable Amount
	// Throttled is the share of CFS periods in which the CPU limit was hit, in the worst 5 minutes and in millionths; or Unmeasured.
	Throttled int32
}

// Day is the start of the UTC day of a reading. Stores keep one LimitUse for each container and day.
func (u LimitUse) Day() time.Time { return DayOf(u.Hour) }

// DayOf is the start of the UTC day of a time.
func DayOf(t time.Time) time.Time { return t.Truncate(24 * time.Hour).UTC() }
