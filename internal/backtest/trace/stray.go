package trace

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// longestOutage is the gap, in steps, that any trace may have.
const longestOutage = int64(30 * 24 * time.Hour / Step)

// stepLines holds a line of the file for each step that has a sample, by steps since 1970.
type stepLines map[int64]int

func (s stepLines) note(unix int64, line int) {
	if step := unix / stepSeconds; s[step] == 0 {
		s[step] = line
	}
}

// checkStray refuses a gap that outweighs the data, since the scores would be those of one repeated sample.
func (s stepLines) checkStray() error {
	steps := slices.Sorted(maps.Keys(s))
	for i := 1; i < len(steps); i++ {
		gap := steps[i] - steps[i-1]
		if gap <= max(longestOutage, int64(len(steps))) {
			continue
		}
		stray, rest := steps[i-1], steps[i]
		if 2*i > len(steps) {
			stray, rest = rest, stray
		}
		date := func(step int64) string { return time.Unix(step*stepSeconds, 0).UTC().Format(time.DateOnly) }
		return fmt.Errorf("line %d: a stray timestamp: there is no row between its %s and the %s of line %d: correct it, or split the trace",
			s[stray], date(stray), date(rest), s[rest])
	}
	return nil
}
