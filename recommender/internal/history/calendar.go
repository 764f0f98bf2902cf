package history

import "time"

const (
	days = 7
	day  = 24 * time.Hour
	// lookAhead is how soon the next clock hour must begin for its peak to count already.
	lookAhead = 10 * time.Minute
)

// Calendar says which stored hours, all of them UTC, bear on a decision at one time.
type Calendar struct {
	// From is the start of the oldest hour that counts.
	From time.Time
	// sameHour is indexed by hours since From.
	sameHour []bool
}

// NewCalendar marks the same clock hour, and the next if it is near, on each of
// the last 7 days. Where the zone's hours straddle UTC's, both of those count.
func NewCalendar(at time.Time, zone *time.Location) Calendar {
	wanted := map[clockHour]bool{}
	for _, t := range []time.Time{at, at.Add(lookAhead)} {
		for ago := 1; ago <= days; ago++ {
			wanted[clockHourOf(t, zone).daysEarlier(ago)] = true
		}
	}
	now := at.Truncate(time.Hour)
	weekAgo := now.Add(-days * day)
	var c Calendar
	// Clocks that went back, and a zone off the full hour, can each put the seventh day one hour earlier.
	for hour := weekAgo.Add(-2 * time.Hour); !hour.After(now); hour = hour.Add(time.Hour) {
		same := wanted[clockHourOf(hour, zone)] || wanted[clockHourOf(hour.Add(time.Hour-time.Minute), zone)]
		if c.sameHour == nil {
			if !same && hour.Before(weekAgo) {
				continue
			}
			c.From = hour
		}
		c.sameHour = append(c.sameHour, same)
	}
	return c
}

// index locates an hour in the calendar.
func (c *Calendar) index(start time.Time) (int, bool) {
	seconds := start.Unix() - c.From.Unix()
	i := int(seconds / 3600)
	return i, seconds >= 0 && i < len(c.sameHour)
}

// clockHour counts hours on a wall clock, on which every day has 24.
type clockHour int64

func clockHourOf(t time.Time, zone *time.Location) clockHour {
	_, offset := t.In(zone).Zone()
	return clockHour((t.Unix() + int64(offset)) / int64(time.Hour/time.Second))
}

func (h clockHour) daysEarlier(n int) clockHour { return h - clockHour(24*n) }
