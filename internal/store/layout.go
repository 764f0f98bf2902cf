package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const (
	// yieldAfter is how long a shard must have been silent before another that asks for its namespaces gets them.
	yieldAfter = 15 * time.Minute
	// retireAfter is how long it may be silent, while another works, before it is forgotten.
	retireAfter = time.Hour
)

// shard is a row of shards. A time is zero if there is none.
type shard struct {
	id   int32
	name string
	// namespaces is sorted, and empty for all that no other shard lists.
	namespaces             []string
	watermark, inventoryAt time.Time
	// silent is the time since its collector was last heard from, by the database's clock.
	silent time.Duration
}

func (s *shard) takesRest() bool { return len(s.namespaces) == 0 }

func (s *shard) lists(namespace string) bool {
	_, found := slices.BinarySearch(s.namespaces, namespace)
	return found
}

func (s *shard) scope() string {
	return cmp.Or(strings.Join(s.namespaces, ", "), "all other namespaces")
}

// assignment is a row of namespaces: who collects one, and how far it has come.
type assignment struct {
	// shard is 0 if none collects it.
	shard   int32
	through time.Time
}

// layout says who collects what in a cluster.
type layout struct {
	shards      []shard
	assignments map[string]assignment
}

// move is what changes in a layout when a collector claims its shard.
type move struct {
	// shard is as it will be; its id is 0 if it is new.
	shard    shard
	rescoped bool
	retired  []shard
	gained   map[string]time.Time
	lost     []string
	// others are the namespaces that other shards list, if this one takes the rest.
	others []string
}

func (m *move) none() bool {
	return m.shard.id != 0 && !m.rescoped && len(m.retired)+len(m.gained)+len(m.lost) == 0
}

// claim works out how a collector gets the namespaces that it wants. If it may
// rescope, its list replaces the one that a live collector of the same name gave.
func (l *layout) claim(want shard, rescope bool) (move, error) {
	m := move{shard: want, gained: map[string]time.Time{}}
	var was, rest shard
	for _, s := range l.shards {
		if s.name == want.name {
			was = s
		}
		if s.takesRest() {
			rest = s
		}
	}
	m.shard.id, m.rescoped = was.id, was.id != 0 && !slices.Equal(was.namespaces, want.namespaces)
	if m.rescoped && !rescope && was.silent < yieldAfter {
		return m, fmt.Errorf("%w: the shard %s is collecting %s, and this collector was given %s: give each collector its own --shard, "+
			"or restart this one with --shard=%[2]s to change that shard's namespaces", model.ErrShardConflict, was.name, was.scope(), want.scope())
	}
	for _, other := range l.shards {
		overlaps := other.takesRest() && want.takesRest() || slices.ContainsFunc(want.namespaces, other.lists)
		switch {
		case other.id == was.id:
		case overlaps && other.silent < yieldAfter:
			return m, fmt.Errorf("%w: the shard %s is collecting %s, and the shard %s was given %s: change one's --namespace; "+
				"if %[2]s has been removed, its namespaces come free in %[6]v", model.ErrShardConflict,
				other.name, other.scope(), want.name, want.scope(), (yieldAfter - other.silent).Round(time.Second))
		// After an outage of them all, the first one back retires nobody.
		case overlaps, was.id != 0 && other.silent-was.silent >= retireAfter:
			m.retired = append(m.retired, other)
		case want.takesRest():
			m.others = append(m.others, other.namespaces...)
		}
	}
	slices.Sort(m.others)
	l.findChanges(&m, rest.watermark)

	// The watermark goes back to the namespace that is furthest behind. Zero asks for a backfill.
	marks := slices.Collect(maps.Values(m.gained))
	if was.id != 0 {
		marks = append(marks, was.watermark)
	}
	if want.takesRest() {
		marks = append(marks, rest.watermark)
	}
	if len(marks) > 0 {
		m.shard.watermark = slices.MinFunc(marks, time.Time.Compare)
	}
	return m, nil
}

// findChanges finds what the shard gains and loses. A namespace that was never seen had no usage up to unseenThrough.
func (l *layout) findChanges(m *move, unseenThrough time.Time) {
	for name, h := range l.assignments {
		_, taken := slices.BinarySearch(m.others, name)
		wanted, had := m.shard.lists(name) || m.shard.takesRest() && !taken, h.shard != 0 && h.shard == m.shard.id
		switch {
		case wanted && !had:
			m.gained[name] = h.through
		case had && !wanted:
			m.lost = append(m.lost, name)
		}
	}
	for _, name := range m.shard.namespaces {
		if _, known := l.assignments[name]; !known {
			m.gained[name] = unseenThrough
		}
	}
}

// throughs gives the last minute stored of each namespace.
func (l *layout) throughs() map[string]time.Time {
	through := make(map[string]time.Time, len(l.assignments))
	for name, h := range l.assignments {
		through[name] = h.through
	}
	return through
}
