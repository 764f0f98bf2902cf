package model

import "time"

// Unmeasured marks a share that has no counters behind it.
const Unmeasured int32 = -1

// LimitUse is how near a container came to its limits, at most, over some time.
type LimitUse struct {
	SeriesKey
	// Hour is the start of the UTC hour of the reading. In a Snapshot, which has one LimitUse for each container, it is zero.
	Hour time.Time
	// Unreclaimable is the memory that is not page cache; or Missing.
	Unreclaimable Amount
	// Throttled is the share of CFS periods in which the CPU limit was hit, in millionths; or Unmeasured.
	Throttled int32
}
