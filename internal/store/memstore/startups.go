package memstore

import (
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
