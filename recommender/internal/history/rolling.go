package history

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// retention is what the database keeps by default.
var retention = config.Default().Database.Retention

// Rolling stands for the database in a replay, and gives a History for each step. It folds the
// hours anew only when one ends, and between those times adds what is new to the fold that it has.
type Rolling struct {
	config *config.Sizing
	step   time.Duration
	// Rolling keeps the snapshot's Recent, Series and Hours. stored is parallel to its Series.
	snapshot *model.Snapshot
	stored   []*stored
	// byKey has the series of the containers, and open those with a sample in Recent.
	byKey  map[model.SeriesKey]*stored
	open   []*stored
	folded *History
}

// stored is one series.
type stored struct {
	// index is its place in the snapshot.
	index int
	// last is the end of its newest sample.
	last time.Time
	// hours has a summary of each ended hour since first.
	first time.Time
	hours []model.Summary
	// replica is its part of the fold; nil until it has one.
	replica *replica
}

// NewRolling starts with no samples, at a multiple of a step that divides the hour. The caller keeps the snapshot's inventory up to date.
func NewRolling(snapshot *model.Snapshot, start time.Time, step time.Duration, cfg *config.Sizing) *Rolling {
	ro := &Rolling{config: cfg, step: step, snapshot: snapshot, byKey: map[model.SeriesKey]*stored{}}
	snapshot.Recent, snapshot.Hours = model.Span{From: start.Add(-time.Hour), To: start}, ro.hours
	return ro
}

// Advance begins the next step, in which nothing has been measured yet.
func (ro *Rolling) Advance() {
	recent := &ro.snapshot.Recent
	*recent = model.Span{From: recent.From.Add(ro.step), To: recent.To.Add(ro.step)}
	ro.open = slices.DeleteFunc(ro.open, func(s *stored) bool {
		samples := &ro.snapshot.Series[s.index].Samples
		if s.last.After(recent.From) {
			(*samples)[copy(*samples, (*samples)[1:])] = model.NoSample
			return false
		}
		if *samples = nil; s.replica != nil {
			s.replica.samples = nil
		}
		return true
	})
}

// Add takes that step's sample of each of a pod's containers.
func (ro *Rolling) Add(pod *model.Pod, samples []model.Sample) {
	for i, sample := range samples {
		key := model.SeriesKey{Namespace: pod.Namespace, Pod: pod.Name, Container: pod.Containers[i].Name}
		s := ro.byKey[key]
		if s == nil {
			s = &stored{index: len(ro.stored)}
			ro.byKey[key], ro.stored = s, append(ro.stored, s)
			ro.snapshot.Series = append(ro.snapshot.Series, model.Series{SeriesKey: key, Lineage: pod.Lineage()})
		}
		series := &ro.snapshot.Series[s.index]
		if series.Samples == nil {
			series.Samples, ro.open = slices.Repeat([]model.Sample{model.NoSample}, int(time.Hour/ro.step)), append(ro.open, s)
		}
		series.Samples[len(series.Samples)-1], s.last = sample, ro.snapshot.Recent.To
	}
}

// Now is the history as of the end of that step. It must be asked for after each, and is valid until the next.
func (ro *Rolling) Now() *History {
	at := ro.snapshot.Recent.To
	calendar := NewCalendar(at, ro.config.Zone)
	h := ro.folded
	if h != nil && !h.calendar.now.Equal(calendar.now) {
		ro.endHour()
	}
	if h == nil || !h.calendar.now.Equal(calendar.now) || !ro.markHours(h, calendar) {
		// These hours yield no error.
		ro.folded, _ = fold(ro.snapshot, at, calendar, ro.step, ro.config)
		for _, s := range ro.stored {
			s.replica = ro.folded.replicas[ro.snapshot.Series[s.index].SeriesKey]
		}
		return ro.folded
	}
	h.at, h.recent = at, ro.snapshot.Recent
	for _, s := range ro.open {
		if series := &ro.snapshot.Series[s.index]; s.replica == nil {
			s.replica = h.addReplica(*series)
		} else {
			s.replica.samples = series.Samples
			h.addOpenHour(s.replica)
		}
	}
	for _, g := range h.groups {
		g.evidence = nil
	}
	for _, s := range ro.open {
		s.replica.created = 0
	}
	clear(h.oldest)
	h.addPods(ro.snapshot.Inventory.Pods)
	return h
}

// markHours adds to a fold the hours that a later calendar of the same hour marks. It reports false if that has also lost a mark.
func (ro *Rolling) markHours(h *History, calendar Calendar) bool {
	for ago, marked := range calendar.sameHour {
		switch was := h.calendar.sameHour[ago]; {
		case was && !marked:
			return false
		case marked && !was:
			start := calendar.start(ago)
			for _, s := range ro.stored {
				if i := int(start.Sub(s.first) / time.Hour); i >= 0 && i < len(s.hours) {
					if s.replica.group.all.addSameHour(&s.hours[i]); s.replica.slot != nil {
						s.replica.slot.addSameHour(&s.hours[i])
					}
				}
			}
		}
	}
	h.calendar = calendar
	return true
}

// endHour summarises the hour that Recent covers, and forgets what is too old.
func (ro *Rolling) endHour() {
	start := ro.snapshot.Recent.From
	for _, s := range ro.open {
		if len(s.hours) == 0 {
			s.first = start
		}
		for s.first.Add(time.Duration(len(s.hours)) * time.Hour).Before(start) {
			s.hours = append(s.hours, summarise(nil, ro.step))
		}
		s.hours = append(s.hours, summarise(ro.snapshot.Series[s.index].Samples, ro.step))
	}
	oldest, kept := start.Add(-retention), 0
	for _, s := range ro.stored {
		series := ro.snapshot.Series[s.index]
		for len(s.hours) > 0 && s.first.Before(oldest) {
			s.first, s.hours = s.first.Add(time.Hour), s.hours[1:]
		}
		if len(s.hours) == 0 {
			delete(ro.byKey, series.SeriesKey)
			continue
		}
		s.index, ro.stored[kept], ro.snapshot.Series[kept] = kept, s, series
		kept++
	}
	ro.stored, ro.snapshot.Series = slices.Delete(ro.stored, kept, len(ro.stored)), slices.Delete(ro.snapshot.Series, kept, len(ro.stored))
}

func (ro *Rolling) hours(yield func(model.SeriesHour, error) bool) {
	for _, s := range ro.stored {
		start := s.first
		for i := range s.hours {
			if !s.hours[i].Empty() && !yield(model.SeriesHour{Series: s.index, Start: start, Summary: s.hours[i]}, nil) {
				return
			}
			start = start.Add(time.Hour)
		}
	}
}
