package history

import "time"

// leastSleep is how long a workload must have been without pods to count as one that scales to zero. A rollout takes less.
const leastSleep = time.Hour

// asleep is the time, between a group's first and last sample, in which it had no pod while other
// containers were measured. Unlike a gap, that says what the workload needed then: nothing.
func (h *History) asleep(g *group) time.Duration {
	seen := g.all.seen
	if seen.length()-g.all.covered < leastSleep {
		return 0
	}
	const blockSeconds = blockMinutes * 60
	first := seen.from / blockSeconds
	alive := make([]bool, (seen.to-1)/blockSeconds-first+1)
	for _, rep := range g.replicas {
		// A StatefulSet's pod has the name of earlier ones, and nothing is known of when those were there.
		for block := max(rep.life.from, rep.created) / blockSeconds; block*blockSeconds < rep.life.to; block++ {
			alive[block-first] = true
		}
	}
	var slept time.Duration
	for i := range alive {
		block := first + int64(i)
		ago, bit := h.calendar.ago(time.Unix(block*blockSeconds, 0)), uint16(1)<<(block%blocksPerHour)
		if !alive[i] && h.collected[ago]&^g.all.blocks[ago]&bit != 0 {
			slept += blockMinutes * time.Minute
		}
	}
	return slept
}

// Sleeps reports whether a workload's container is known to come and go.
func (h *History) Sleeps(key Key) bool { return h.asleep(h.groups[key]) >= leastSleep }

// resting reports whether a group's lack of fresh samples is as expected: it is a job, or it scales to zero and no pod has been up for long.
func (h *History) resting(g *group) bool {
	created, running := h.oldest[g.workload]
	return g.batch || (!running || h.at.Sub(created) <= h.config.StaleAfter) && h.asleep(g) >= leastSleep
}

// known reports whether a record accounts for so much time.
func (h *History) known(g *group, rec *record, needed time.Duration) bool {
	return rec.observed() >= needed || rec == g.all && rec.observed()+h.asleep(g) >= needed
}
