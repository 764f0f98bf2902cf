package model

import (
	"cmp"
	"slices"
	"time"
)

// KillMemory is how long an OOM kill is remembered.
const KillMemory = 7 * 24 * time.Hour

// Incidents is what has gone wrong with a container, and bounds its size for a while.
type Incidents struct {
	Kills        []Kill
	RollbackHold RollbackHold
}

// Kill is one OOM kill, and the memory limit at the time; 0 if there was none.
type Kill struct {
	At    time.Time
	Limit Bytes
}

// RollbackHold keeps a container at its last good size, after a shrink was rolled back.
type RollbackHold struct {
	Until  time.Time
	Size   Size
	Reason string
}

// Empty reports whether nothing is on record.
func (in Incidents) Empty() bool { return len(in.Kills) == 0 && in.RollbackHold.Until.IsZero() }

// Merge joins two records, and drops what has expired. The later hold stands. Of the
// kills at one limit it keeps the first and the last, so a crash loop can't grow the list.
func (in Incidents) Merge(other Incidents, now time.Time) Incidents {
	var merged Incidents
	if in.Empty() && other.Empty() {
		return merged
	}
	for _, hold := range []RollbackHold{in.RollbackHold, other.RollbackHold} {
		if hold.Until.After(now) && hold.Until.After(merged.RollbackHold.Until) {
			merged.RollbackHold = hold
		}
	}
	kills := slices.DeleteFunc(slices.Concat(in.Kills, other.Kills), func(k Kill) bool { return now.Sub(k.At) > KillMemory })
	slices.SortFunc(kills, func(a, b Kill) int { return cmp.Or(cmp.Compare(a.Limit, b.Limit), a.At.Compare(b.At)) })
	kills = slices.CompactFunc(kills, func(a, b Kill) bool { return a.Limit == b.Limit && a.At.Equal(b.At) })
	for i, k := range kills {
		if i == 0 || i == len(kills)-1 || kills[i-1].Limit != k.Limit || kills[i+1].Limit != k.Limit {
			merged.Kills = append(merged.Kills, k)
		}
	}
	slices.SortStableFunc(merged.Kills, func(a, b Kill) int { return a.At.Compare(b.At) })
	return merged
}
