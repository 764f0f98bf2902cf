package memstore

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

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
