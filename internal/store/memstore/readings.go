package memstore

import (
	"cmp"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

type startupKey struct {
	id       int32
	unixHour int64
}

// addStartups keeps the highest reading of each series and hour, and of equals the earliest, as the database does.
func (s *Store) addStartups(startups []model.Startup) {
	for _, start := range startups {
		id, ok := s.ids[start.SeriesKey]
		if !ok {
			continue
		}
		key := startupKey{id, start.At.Truncate(time.Hour).Unix()}
		if old, ok := s.startups[key]; !ok || start.CPU > old.CPU || start.CPU == old.CPU && start.At.Before(old.At) {
			s.startups[key] = start
		}
	}
}

func (s *Store) startupsBetween(from, to time.Time) (startups []model.Startup) {
	for key, start := range s.startups {
		if !start.At.Before(from) && !start.At.After(to) && !s.series[key.id].first.After(to) {
			startups = append(startups, start)
		}
	}
	return startups
}

// addLimitUse keeps the highest readings of each series and day, as the database does.
func (s *Store) addLimitUse(readings []model.LimitUse) {
	for _, use := range readings {
		id, ok := s.ids[use.SeriesKey]
		if !ok {
			continue
		}
		if s.limitUse[id] == nil {
			s.limitUse[id] = map[time.Time]model.LimitUse{}
		}
		if old, ok := s.limitUse[id][use.Day()]; ok {
			use = higher(use, old)
		}
		s.limitUse[id][use.Day()] = use
	}
}

func (s *Store) highestLimitUse(id int32, from, to time.Time) (highest model.LimitUse, found bool) {
	highest = model.LimitUse{SeriesKey: s.series[id].SeriesKey, Unreclaimable: model.Missing, Throttled: model.Unmeasured}
	for day, use := range s.limitUse[id] {
		if !day.Before(model.DayOf(from)) && day.Before(to) {
			highest, found = higher(highest, use), true
		}
	}
	return highest, found
}

func higher(a, b model.LimitUse) model.LimitUse {
	a.Unreclaimable, a.Throttled = max(a.Unreclaimable, b.Unreclaimable), max(a.Throttled, b.Throttled)
	return a
}

// addHPAHours keeps the highest readings of each HPA and hour, as the database does.
func (s *Store) addHPAHours(hours []model.HPAHour) {
	for _, h := range hours {
		key := model.HPAHour{Namespace: h.Namespace, Name: h.Name, Start: h.Start.UTC()}
		old := s.hpaHours[key]
		h.Start, h.Replicas, h.Min = key.Start, max(h.Replicas, old.Replicas), max(h.Min, old.Min)
		s.hpaHours[key] = h
	}
}

func (s *Store) hpaHoursBetween(from, to time.Time) (hours []model.HPAHour) {
	for _, h := range s.hpaHours {
		if !h.Start.Before(from) && h.Start.Before(to) {
			hours = append(hours, h)
		}
	}
	slices.SortFunc(hours, func(a, b model.HPAHour) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return hours
}

func (s *Store) addGPUHours(hours []model.GPUHour) {
	for _, h := range hours {
		h.Start = h.Start.UTC()
		if old, ok := s.gpuHours[h.GPUHourKey]; ok {
			old.Add(h)
			h = old
		}
		s.gpuHours[h.GPUHourKey] = h
	}
}

func (s *Store) gpuHoursBetween(from, to time.Time) (hours []model.GPUHour) {
	for _, h := range s.gpuHours {
		if !h.Start.Before(from) && h.Start.After(to.Add(-model.GPUWindow-time.Hour)) && h.Start.Before(to) {
			hours = append(hours, h)
		}
	}
	slices.SortFunc(hours, func(a, b model.GPUHour) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Pod, b.Pod),
			cmp.Compare(a.Device, b.Device), cmp.Compare(a.Sharers, b.Sharers))
	})
	return hours
}
