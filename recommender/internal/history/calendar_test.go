package history

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestCalendarMarksTheSameClockHourOnSevenDays(t *testing.T) {
	for _, c := range []struct {
		name, zone, at string
		want           []string
	}{
		{"plain", "UTC", "2026-03-10T09:49:00Z", []string{"03 09", "04 09", "05 09", "06 09", "07 09", "08 09", "09 09"}},
		{"the next hour, across midnight", "UTC", "2026-03-10T23:50:00Z",
			[]string{"03 23", "04 00", "04 23", "05 00", "05 23", "06 00", "06 23", "07 00", "07 23", "08 00", "08 23", "09 00", "09 23", "10 00"}},
		{"after clocks went back", "Europe/Paris", "2026-10-27T08:00:00Z", []string{"20 07", "21 07", "22 07", "23 07", "24 07", "25 08", "26 08"}},
		{"an hour that came twice", "Europe/Paris", "2026-10-26T01:00:00Z", []string{"19 00", "20 00", "21 00", "22 00", "23 00", "24 00", "25 00", "25 01"}},
		{"an hour that never came", "Europe/Paris", "2026-03-30T00:00:00Z", []string{"23 01", "24 01", "25 01", "26 01", "27 01", "28 01"}},
		{"a zone off the full hour", "Asia/Kolkata", "2026-03-10T04:00:00Z",
			[]string{"03 03", "03 04", "04 03", "04 04", "05 03", "05 04", "06 03", "06 04", "07 03", "07 04", "08 03", "08 04", "09 03", "09 04"}},
	} {
		zone, _ := time.LoadLocation(c.zone)
		at, _ := time.Parse(time.RFC3339, c.at)
		calendar := NewCalendar(at, zone)
		var got []string
		for ago, same := range slices.Backward(calendar.sameHour) {
			if same {
				got = append(got, calendar.start(ago).Format("02 15"))
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", c.name, diff)
		}
	}
}
