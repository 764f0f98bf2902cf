package qos

import (
	"fmt"
	"time"
	_ "time/tzdata" // Images often have no zone files.
)

// Window is [start, end) on a zone's wall clock, and runs over midnight if end is the earlier.
type Window struct {
	// start and end are minutes after midnight, and differ.
	start, end int
	zone       *time.Location
}

// Contains goes by what the wall clock shows, so a skipped hour never counts and a repeated one counts twice.
func (w Window) Contains(at time.Time) bool {
	hour, minute, _ := at.In(w.zone).Clock()
	now := 60*hour + minute
	if w.start < w.end {
		return w.start <= now && now < w.end
	}
	return w.start <= now || now < w.end
}

// NextEdge is the first time after the given one at which Contains changes.
// It walks the minutes, since a wall-clock time may not exist, or may come twice.
func (w Window) NextEdge(after time.Time) time.Time {
	inside, at := w.Contains(after), after.Truncate(time.Minute)
	for w.Contains(at) == inside || !at.After(after) {
		at = at.Add(time.Minute)
	}
	return at.In(w.zone)
}

func (w Window) String() string {
	return fmt.Sprintf("%02d:%02d-%02d:%02d %s", w.start/60, w.start%60, w.end/60, w.end%60, w.zone)
}
