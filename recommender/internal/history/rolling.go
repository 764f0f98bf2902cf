package history

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// keptHours is what the database keeps by default.
var keptHours = int(config.Default().Database.Retention / time.Hour)

// Rolling gives a History for each step of a replay. It folds the hours anew only when the
// calendar moves on, and between those times adds the newest samples to the fold that it has.
type Rolling struct {
	config *config.Sizing
	step   time.Duration
	// snapshot has the series, with the samples of the last hour.
	snapshot model.Snapshot
	// hours holds, for each ended hour, a summary of each series.
	hours  [][]model.SeriesHour
	folded *History
}

// NewRolling starts with no samples, at a multiple of a step that divides the hour. It takes the series over.
func NewRolling(series []model.Series, start time.Time, step time.Duration, cfg *config.Sizing) *Rolling {
	for i := range series {
		series[i].Samples = slices.Repeat([]model.Sample{model.NoSample}, int(time.Hour/step))
	}
	return &Rolling{config: cfg, step: step, snapshot: model.Snapshot{Series: series, Recent: model.Span{From: start.Add(-time.Hour), To: start}}}
}

// Add takes the next step's sample of each series.
func (ro *Rolling) Add(samples []model.Sample) {
	recent := &ro.snapshot.Recent
	*recent = model.Span{From: recent.From.Add(ro.step), To: recent.To.Add(ro.step)}
	for i, s := range ro.snapshot.Series {
		s.Samples[copy(s.Samples, s.Samples[1:])] = samples[i]
	}
	if !recent.To.Equal(recent.To.Truncate(time.Hour)) {
		return
	}
	hour := make([]model.SeriesHour, len(samples))
	for i, s := range ro.snapshot.Series {
		hour[i] = model.SeriesHour{Series: i, Start: recent.From, Summary: summarise(s.Samples, ro.step)}
	}
	ro.hours, ro.folded = append(ro.hours[max(len(ro.hours)-keptHours, 0):], hour), nil
}

// At is the history as of a time no earlier than the last step's end. It is valid until the next call of Add.
func (ro *Rolling) At(at time.Time) *History {
	calendar := NewCalendar(at, ro.config.Zone)
	if h := ro.folded; h != nil && h.calendar.now.Equal(calendar.now) && slices.Equal(h.calendar.sameHour, calendar.sameHour) {
		h.at, h.recent = at, ro.snapshot.Recent
		for _, rep := range h.replicas {
			rep.group.evidence = nil
			h.addOpenHour(rep)
		}
		return h
	}
	ro.snapshot.Hours = func(yield func(model.SeriesHour, error) bool) {
		for _, hour := range ro.hours {
			for i := range hour {
				if !yield(hour[i], nil) {
					return
				}
			}
		}
	}
	// These hours yield no error.
	ro.folded, _ = fold(&ro.snapshot, at, calendar, ro.step, ro.config)
	return ro.folded
}
