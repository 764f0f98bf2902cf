package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// KillMemory is how long an OOM kill is remembered.
const KillMemory = 7 * 24 * time.Hour

// Incidents is what has gone wrong with a container, and bounds its size for a while.
type Incidents struct {
	Kills []Kill `json:"kills,omitempty"`
	Hold  Hold   `json:"hold,omitzero"`
}

// Kill is one OOM kill, and the memory limit at the time; 0 if there was none.
type Kill struct {
	At    time.Time `json:"at"`
	Limit Bytes     `json:"limitBytes"`
}

// Hold keeps a container at its last good size, after a shrink was rolled back.
type Hold struct {
	Until  time.Time `json:"until"`
	Size   Size      `json:"size"`
	Reason string    `json:"reason"`
}

// UnmarshalJSON drops what has no Storable time, since whoever may edit a pod can write the annotation.
func (in *Incidents) UnmarshalJSON(data []byte) error {
	type plain Incidents
	if err := json.Unmarshal(data, (*plain)(in)); err != nil {
		return err
	}
	for i := range in.Kills {
		in.Kills[i].At = Storable(in.Kills[i].At)
	}
	in.Kills = slices.DeleteFunc(in.Kills, func(k Kill) bool { return k.At.IsZero() })
	if in.Hold.Until = Storable(in.Hold.Until); in.Hold.Until.IsZero() {
		in.Hold = Hold{}
	}
	return nil
}

// Empty reports whether nothing is on record.
func (in Incidents) Empty() bool { return len(in.Kills) == 0 && in.Hold.Until.IsZero() }

// Merge joins two records, and drops what has expired. The later hold stands. Of the
// kills at one limit it keeps the first and the last, so a crash loop can't grow the list.
func (in Incidents) Merge(other Incidents, now time.Time) Incidents {
	var merged Incidents
	for _, hold := range []Hold{in.Hold, other.Hold} {
		if hold.Until.After(now) && hold.Until.After(merged.Hold.Until) {
			merged.Hold = hold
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
