package history

import (
	"math"

	"github.com/tare-k8s/tare/internal/model"
)

// Observed is the blocks of the hour so long ago in which any container was measured.
func (h *History) Observed(ago int) uint16 {
	if ago < len(h.collected) {
		return h.collected[ago]
	}
	return 0
}

// Replicas has so many hours that have ended, the latest first, for a container whose pods come and go
// by design: under an HPA, as jobs, or by scaling to zero. Else it is nil. running is how many there are now.
func (h *History) Replicas(key Key, hours, running int) []model.Replicas {
	switch g := h.groups[key]; {
	case g == nil:
		return nil
	case g.batch || h.asleep(g) > 0:
		return h.concurrentReplicas(g, hours)
	case g.scaled:
		return scaledReplicas(g, hours, running)
	}
	return nil
}

// OneOffReplicas is like Replicas, for a one-off. A pod counts in a block if it ran in its middle, so that short ones that follow each other count once.
func (h *History) OneOffReplicas(key Key, hours int) (week []model.Replicas) {
	g, end := h.groups[key], h.calendar.start(0).Unix()
	if g == nil {
		return nil
	}
	week = make([]model.Replicas, hours)
	for hour := range week {
		start := end - int64(hour+1)*secondsPerHour
		for block := 0; block < blocksPerHour && start < g.all.seen.to && start+secondsPerHour > g.all.seen.from; block++ {
			middle, alive := start+int64(block)*blockSeconds+blockSeconds/2, 0
			for _, rep := range g.replicas {
				if rep.life.from <= middle && middle < rep.life.to {
					alive++
				}
			}
			if r := &week[hour]; alive > 0 {
				r.Count, r.Most, r.Blocks = max(r.Count, alive), max(r.Most, alive), r.Blocks|1<<block
			}
		}
	}
	return week
}

// scaledReplicas takes an hour without a sample for a gap.
func scaledReplicas(g *group, hours, running int) []model.Replicas {
	week := make([]model.Replicas, hours)
	for i := range week {
		week[i] = model.Replicas{Count: running, Most: running, Blocks: 1<<blocksPerHour - 1}
		if i+1 < len(g.totals) && g.totals[i+1].minutes != 0 {
			t := g.totals[i+1]
			week[i].Count = int(math.Round(float64(t.podMinutes) / float64(t.minutes)))
			week[i].Most = max(week[i].Count, int(t.mostPods))
		}
	}
	return week
}

// concurrentReplicas counts the pods that ran at once, by the minute.
func (h *History) concurrentReplicas(g *group, hours int) []model.Replicas {
	minutes, end := hours*model.MinutesPerHour, h.calendar.start(0).Unix()
	// changes has what the count gains at each minute, going back in time.
	changes := make([]int32, minutes+1)
	for _, rep := range g.replicas {
		back := func(unix int64) int64 { return min(max((end-unix)/60, 0), int64(minutes)) }
		changes[back(rep.life.to)]++
		changes[back(rep.life.from)]--
	}
	week, alive := make([]model.Replicas, hours), 0
	for minute := range minutes {
		hour := minute / model.MinutesPerHour
		if alive += int(changes[minute]); hour+1 < len(g.all.blocks) {
			most := max(week[hour].Most, alive)
			week[hour] = model.Replicas{Count: most, Most: most, Blocks: g.all.blocks[hour+1]}
		}
	}
	return week
}
