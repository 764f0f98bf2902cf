package history

import "time"

const (
	// leastSleep is how long a workload must be without pods for that to count as sleep. A rollout takes less.
	leastSleep = time.Hour
	// leastSleeps is how often a service must have slept to count as one that scales to zero. Once could be a scrape that failed.
	leastSleeps = 3
)

// asleep is the time, between a group's first and last sample, in which it had no pod while other containers were
// measured. Unlike a gap, that says what the workload needed then: nothing. It is 0 unless that has become a habit.
func (h *History) asleep(g *group) time.Duration {
	seen := g.all.seen
	if seen.length()-g.all.covered < leastSleep {
		return 0
	}
	first := seen.from / blockSeconds
	alive := make([]bool, (seen.to-1)/blockSeconds-first+1)
	for _, rep := range g.replicas {
		// A StatefulSet's pod has the name of earlier ones, so only the present one is known to have been there between its samples.
		if rep.reusesName && rep.created == 0 {
			continue
		}
		for block := max(rep.life.from, rep.created) / blockSeconds; block*blockSeconds < rep.life.to; block++ {
			alive[block-first] = true
		}
	}
	var total, stretch time.Duration
	sleeps := 0
	for i := range alive {
		block := first + int64(i)
		ago, bit := h.calendar.ago(time.Unix(block*blockSeconds, 0)), uint16(1)<<(block%blocksPerHour)
		switch {
		case alive[i] || g.all.blocks[ago]&bit != 0:
			stretch = 0
		case h.collected[ago]&bit != 0:
			total += blockMinutes * time.Minute
			if stretch += blockMinutes * time.Minute; stretch == leastSleep {
				sleeps++
			}
		}
	}
	if sleeps == 0 || sleeps < leastSleeps && !g.batch {
		return 0
	}
	return total
}

// Sleeps reports whether a workload's container is known to come and go.
func (h *History) Sleeps(key Key) bool { return h.asleep(h.groups[key]) > 0 }

// resting reports whether a group's lack of fresh samples is as expected: it is a job, or it scales to zero and no pod has been up for long.
func (h *History) resting(g *group) bool {
	created, running := h.oldest[g.workload]
	return g.batch || (!running || h.at.Sub(created) <= h.config.StaleAfter) && h.asleep(g) > 0
}

// accountsFor reports whether a record was measured, or its workload asleep, for so much time.
func (h *History) accountsFor(g *group, rec *record, needed time.Duration) bool {
	return rec.observed() >= needed || rec == g.all && rec.observed()+h.asleep(g) >= needed
}
