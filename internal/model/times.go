package model

import (
	"errors"
	"time"
)

// ClockSlack is how far apart two machines' clocks may be.
const ClockSlack = 10 * time.Minute

// ErrFuture refuses a time more than ClockSlack ahead. Stored times only rise, so one such would stand until it came.
var ErrFuture = errors.New("in the future")

// Storable is a time in UTC, or zero if its year hasn't four digits. Go parses zones and years that it refuses to encode.
func Storable(t time.Time) time.Time {
	if t = t.UTC(); t.Year() < 1 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}
