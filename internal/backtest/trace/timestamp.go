package trace

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

const (
	// latestUnix is in the year 2200.
	latestUnix = 7_258_118_400
	// earliestFine is in 2001. Finer units count only from then, so that 202401021200 is not taken for one.
	earliestFine = 1_000_000_000
)

var (
	errTimeRange = errors.New("it is not between 1970 and 2200 in Unix seconds or milliseconds")

	// Besides RFC 3339, the forms in which databases and dataframes print a time with its zone.
	zonedLayouts = []string{
		"2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00",
	}
	zoneless = regexp.MustCompile(`^\d{4}-\d\d-\d\d([T ][\d:.,]+)?$`)
	local    = regexp.MustCompile(`^\d\d?[/.-]\d\d?[/.-]\d{2}`)
)

// parseTimestamp gives Unix seconds.
func parseTimestamp(text string) (int64, error) {
	if len(text) > len(time.DateOnly) && text[4] == '-' {
		if t, ok := parseZoned(text); ok {
			if t.Unix() < 0 || t.Unix() > latestUnix {
				return 0, errTimeRange
			}
			return t.Unix(), nil
		}
	}
	n, err := parseNumber(text)
	switch {
	case err == nil && !n.doubtful:
		return unixSeconds(n.value)
	case zoneless.MatchString(text):
		return 0, errors.New("it has no time zone: write it as 2024-01-31T14:00:00Z, or with an offset such as +01:00; " +
			"in Grafana, switch Formatted data off before the download")
	case local.MatchString(text):
		return 0, errors.New("day and month could be either way round: want Unix seconds, or RFC 3339 such as 2024-01-31T14:00:00Z")
	}
	return 0, errors.New("want Unix seconds or milliseconds, or RFC 3339 such as 2024-01-31T14:00:00Z")
}

func parseZoned(text string) (time.Time, bool) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, true
	}
	date, clock := text[:len(time.DateOnly)], strings.ToUpper(text[len(time.DateOnly):])
	if clock[0] != 'T' && clock[0] != ' ' {
		return time.Time{}, false
	}
	clock, utc := strings.CutSuffix(strings.ReplaceAll(clock[1:], " ", ""), "UTC")
	if utc && !strings.ContainsAny(clock, "+-") {
		clock += "Z"
	}
	for _, layout := range zonedLayouts {
		if t, err := time.Parse(layout, date+"T"+clock); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// unixSeconds tells the unit by size: the ranges of seconds to nanoseconds don't overlap.
func unixSeconds(value float64) (int64, error) {
	if value <= latestUnix {
		return int64(value), nil
	}
	for _, perSecond := range []float64{1e3, 1e6, 1e9} {
		if seconds := value / perSecond; seconds >= earliestFine && seconds <= latestUnix {
			return int64(seconds), nil
		}
	}
	return 0, errTimeRange
}

// rounded reports whether a timestamp is written as a spreadsheet shortens one, such as 1.70407E+12.
// Eight digits are needed to tell one step from the next.
func rounded(text string) bool {
	exponent := max(strings.IndexByte(text, 'E'), strings.IndexByte(text, 'e'))
	return exponent >= 0 && exponent < len("1.2345678")
}
