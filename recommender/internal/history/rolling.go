package history

import (
	"maps"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Retention is what the database keeps by default.
var Retention = config.Default().Database.Retention

// Rolling stands for the database in a replay, and gives a History for each step. It folds the
// hours anew only when one ends, and between those times adds what is new to the fold that it has.
type Rolling struct {
	config *config.Sizing
	step   time.Duration
	// Rolling keeps the snapshot's Recent and Series. stored is parallel to its Series.
	snapshot *model.Snapshot
	stored   []*stored
	// byKey has the series of the containers, and open those with a sample in Recent.
	byKey  map[model.SeriesKey]*stored
	open   []*stored
	folded *History
	// ended is the end of the last hour that was summarised.
	ended time.Time
	// podless has, by owner, the series of workloads that have no pod. They stay out of the snapshot,
	// so that a step's work follows the live pods.
	podless map[model.Workload][]podlessSeries
}

type podlessSeries struct {
	model.Series
	*stored
}

func ownerOf(w model.Workload) model.Workload { return ownersKey(Key{Workload: w}).Workload }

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
	ro := &Rolling{config: cfg, step: step, snapshot: snapshot, byKey: map[model.SeriesKey]*stored{}, podless: map[model.Workload][]podlessSeries{}}
	snapshot.Recent = model.Span{From: start.Add(-time.Hour), To: start}
	return ro
}

// Advance begins the next step, in which nothing has been measured yet.
func (ro *Rolling) Advance() {
	ro.endHour()
	recent := &ro.snapshot.Recent
	*recent = model.Span{From: recent.From.Add(ro.step), To: recent.To.Add(ro.step)}
	ro.open = slices.DeleteFunc(ro.open, func(s *stored) bool {
		samples := &ro.snapshot.Series[s.index].Samples
		if s.last.After(recent.From) {
			(*samples)[copy(*samples, (*samples)[1:])] = model.NoSample
			return false
		}
		if *samples = nil; s.replica != nil {
			s.replica.recent = noWindow
		}
		return true
	})
}

// Recall brings back the history of a workload that has had no pod for a while. It must precede the sizing of a new pod.
func (ro *Rolling) Recall(w model.Workload) {
	for _, r := range ro.podless[ownerOf(w)] {
		if r.forget(ro.oldest()); len(r.hours) == 0 {
			continue
		}
		ro.keep(r.Series, r.stored).addTo(ro.folded, r.Series)
	}
	delete(ro.podless, ownerOf(w))
}

func (ro *Rolling) keep(series model.Series, s *stored) *stored {
	s.index, ro.byKey[series.SeriesKey] = len(ro.stored), s
	ro.stored, ro.snapshot.Series = append(ro.stored, s), append(ro.snapshot.Series, series)
	return s
}

// oldest is the first hour that is kept.
func (ro *Rolling) oldest() time.Time {
	return ro.snapshot.Recent.To.Truncate(time.Hour).Add(-Retention - time.Hour)
}

func (s *stored) forget(before time.Time) {
	for len(s.hours) > 0 && s.first.Before(before) {
		s.first, s.hours = s.first.Add(time.Hour), s.hours[1:]
	}
}

// Add takes that step's sample of each of a pod's containers.
func (ro *Rolling) Add(pod *model.Pod, samples []model.Sample) {
	for i, sample := range samples {
		key := model.SeriesKey{Namespace: pod.Namespace, Pod: pod.Name, Container: pod.Containers[i].Name}
		s := ro.byKey[key]
		if s == nil {
			s = ro.keep(model.Series{SeriesKey: key, Lineage: pod.Lineage()}, &stored{})
		}
		series := &ro.snapshot.Series[s.index]
		if series.Samples == nil {
			series.Samples, ro.open = slices.Repeat([]model.Sample{model.NoSample}, int(time.Hour/ro.step)), append(ro.open, s)
		}
		series.Samples[len(series.Samples)-1], s.last = sample, ro.snapshot.Recent.To
	}
}

// Now is the history as of the end of that step. It is valid until the next. Once asked for, it must be after each.
func (ro *Rolling) Now() *History {
	at := ro.snapshot.Recent.To
	calendar := NewCalendar(at, ro.config.Zone)
	ro.endHour()
	h := ro.folded
	if h == nil || !h.calendar.now.Equal(calendar.now) || !ro.markHours(h, calendar) {
		ro.fold()
		return ro.folded
	}
	h.at, h.recent = at, ro.snapshot.Recent
	for _, s := range ro.open {
		if series := &ro.snapshot.Series[s.index]; s.replica == nil {
			s.replica = h.addReplica(*series)
		} else {
			h.addRecent(s.replica, series.Samples)
		}
		s.replica.created = 0
	}
	for _, g := range h.groups {
		g.evidence = nil
	}
	clear(h.oldest)
	h.addPods(ro.snapshot.Inventory.Pods)
	return h
}

// fold starts anew. Unlike New, it leaves the snapshot whole, and the History open for more.
func (ro *Rolling) fold() {
	ro.folded = newHistory(ro.snapshot, ro.snapshot.Recent.To, ro.step, ro.config)
	for i, s := range ro.stored {
		s.addTo(ro.folded, ro.snapshot.Series[i])
	}
	ro.folded.addEvents(ro.snapshot)
}

// addTo makes the series a replica in a fold, with all of its hours.
func (s *stored) addTo(h *History, series model.Series) {
	s.replica = h.addReplica(series)
	first := s.first.Unix()
	for i := range s.hours {
		if !s.hours[i].Empty() {
			h.addHour(s.replica, time.Unix(first+int64(i)*secondsPerHour, 0), &s.hours[i], true)
		}
	}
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

// endHour summarises the hour that Recent covers, if it covers a whole one, and only once.
func (ro *Rolling) endHour() {
	start, end := ro.snapshot.Recent.From, ro.snapshot.Recent.To
	if !end.Truncate(time.Hour).Equal(end) || !end.After(ro.ended) {
		return
	}
	ro.ended = end
	for _, s := range ro.open {
		if len(s.hours) == 0 {
			s.first = start
		}
		for s.first.Add(time.Duration(len(s.hours)) * time.Hour).Before(start) {
			s.hours = append(s.hours, summarise(nil, ro.step))
		}
		s.hours = append(s.hours, summarise(ro.snapshot.Series[s.index].Samples, ro.step))
	}
	ro.tidy()
}

// tidy forgets the hours that are too old, and sets aside the workloads without a pod or a recent sample.
func (ro *Rolling) tidy() {
	oldest, awake := ro.oldest(), map[model.Workload]bool{}
	for i := range ro.snapshot.Inventory.Pods {
		awake[ownerOf(ro.snapshot.Inventory.Pods[i].Workload())] = true
	}
	for _, s := range ro.open {
		series := &ro.snapshot.Series[s.index]
		awake[ownerOf(series.Workload.In(series.Namespace))] = true
	}
	kept := 0
	for _, s := range ro.stored {
		series := ro.snapshot.Series[s.index]
		owner := ownerOf(series.Workload.In(series.Namespace))
		if s.forget(oldest); len(s.hours) > 0 && awake[owner] {
			s.index, ro.stored[kept], ro.snapshot.Series[kept] = kept, s, series
			kept++
			continue
		}
		if delete(ro.byKey, series.SeriesKey); len(s.hours) > 0 {
			s.replica, ro.podless[owner] = nil, append(ro.podless[owner], podlessSeries{series, s})
		}
	}
	ro.stored, ro.snapshot.Series = slices.Delete(ro.stored, kept, len(ro.stored)), slices.Delete(ro.snapshot.Series, kept, len(ro.stored))
	if oldest.Unix()%int64(24*time.Hour/time.Second) == 0 {
		maps.DeleteFunc(ro.podless, func(_ model.Workload, all []podlessSeries) bool {
			return !slices.ContainsFunc(all, func(r podlessSeries) bool { return r.last.After(oldest) })
		})
	}
}
