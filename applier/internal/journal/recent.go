package journal

import (
	"maps"
	"sync"
	"time"
)

// Recent remembers which topics have come up lately. It is safe for concurrent use, and a new leader starts afresh.
type Recent[Topic comparable] struct {
	// Period is how long a topic stays quiet.
	Period time.Duration

	mu    sync.Mutex
	said  map[Topic]time.Time
	swept time.Time
}

// Due reports whether a topic has not come up for the Period, and then notes that it has.
func (r *Recent[Topic]) Due(t Topic, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.said == nil {
		r.said = map[Topic]time.Time{}
	}
	if now.Sub(r.swept) >= time.Hour {
		r.swept = now
		maps.DeleteFunc(r.said, func(_ Topic, at time.Time) bool { return now.Sub(at) >= r.Period })
	}
	if at, said := r.said[t]; said && now.Sub(at) < r.Period {
		return false
	}
	r.said[t] = now
	return true
}
