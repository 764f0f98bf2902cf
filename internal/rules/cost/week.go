package cost

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// moment is one block of one of the week's hours, or the present.
type moment struct{ hour, block int }

var present = moment{hour: -1}

// level is a moment that stands for a share of the week, with its load.
type level struct {
	moment
	load  load
	share float64
	// covers has the moments that it stands for, in the week.
	covers []level
}

// count is how many pods the class has at a moment. Those that wait for a node get one once the others have shrunk.
func (c *class) count(s Scenario, at moment) int {
	switch {
	case at != present && c.week != nil:
		if r := c.week[at.hour]; r.Blocks&(1<<at.block) != 0 {
			return c.partOf(r)
		}
		return 0
	case s == Current || s == Baseline:
		return len(c.homes)
	}
	return len(c.homes) + c.waiting
}

func (c *class) partOf(r model.Replicas) int {
	replicas := r.Count
	if c.fixed {
		replicas = max(replicas, r.Most)
	}
	return replicas*(c.before+c.weight)/c.of - replicas*c.before/c.of
}

func (c *class) size(s Scenario, at moment) model.Resources {
	size := &c.sizes[s]
	requests := size.Now
	if at != present && size.Week != nil {
		requests = size.Week[at.hour*len(size.Week)/WeekHours]
	}
	return model.Resources{CPU: cmp.Or(requests.CPU, c.requests.CPU), Memory: cmp.Or(requests.Memory, c.requests.Memory)}
}

func (c *class) steady(s Scenario) bool { return c.week == nil && c.sizes[s].Week == nil }

// inHour is the class's load in one hour, and the blocks for which it has that.
func (c *class) inHour(s Scenario, hour int, observed uint16) (l load, blocks uint16) {
	count := c.count(s, present)
	if blocks = observed; c.week != nil {
		count, blocks = c.partOf(c.week[hour]), c.week[hour].Blocks&observed
	}
	return l.plus(loadOf(c.rules, c.size(s, moment{hour: hour})), float64(count)), blocks
}

func (c *class) now(s Scenario) load {
	return load{}.plus(loadOf(c.rules, c.size(s, present)), float64(c.count(s, present)))
}

// mean is the class's load over the week.
func (e *estimate) mean(c *class, s Scenario) load {
	var sum load
	observed := 0
	for hour := 0; hour < WeekHours && !c.steady(s); hour++ {
		l, blocks := c.inHour(s, hour, e.Observed[hour])
		sum, observed = sum.plus(l, float64(bits.OnesCount16(blocks))), observed+bits.OnesCount16(e.Observed[hour])
	}
	if observed == 0 {
		return c.now(s)
	}
	return load{}.plus(sum, 1/float64(observed))
}

// levelsOf gives the moments to pack. The first is the present, and the last the busiest.
func (e *estimate) levelsOf(g *group, s Scenario) []level {
	now, steady := level{moment: present}, load{}
	var varying []*class
	for _, c := range g.classes {
		if now.load = now.load.plus(c.now(s), 1); c.steady(s) {
			steady = steady.plus(c.now(s), 1)
		} else {
			varying = append(varying, c)
		}
	}
	var week []level
	for hour := 0; hour < WeekHours && len(varying) > 0 && s != Baseline; hour++ {
		week = append(week, blocksOf(hour, e.Observed[hour], steady, varying, s)...)
	}
	if len(week) == 0 {
		now.share = 1
		return []level{now}
	}
	return append([]level{now}, condense(week, g.machines[0].allocatable, e.levels)...)
}

func blocksOf(hour int, observed uint16, whole load, varying []*class, s Scenario) (levels []level) {
	var parts [model.BlocksPerHour]load
	for _, c := range varying {
		l, blocks := c.inHour(s, hour, observed)
		if blocks == observed {
			whole = whole.plus(l, 1)
			continue
		}
		for ; blocks != 0; blocks &= blocks - 1 {
			part := &parts[bits.TrailingZeros16(blocks)]
			*part = part.plus(l, 1)
		}
	}
	for block, part := range parts {
		if observed&(1<<block) != 0 {
			levels = append(levels, level{moment: moment{hour, block}, load: whole.plus(part, 1)})
		}
	}
	return levels
}

// condense keeps a level for each load if there are few, and else the middle one of each of so many equal ranges of load.
func condense(week []level, node load, most int) (levels []level) {
	// The other dimensions tell apart the moments that are equal in the one that fills the nodes.
	weigh := func(l level) float64 {
		times, _ := l.load.fills(node)
		for d := range node {
			times += l.load[d] / max(node[d], 1) / 100
		}
		return times
	}
	slices.SortStableFunc(week, func(a, b level) int { return cmp.Compare(weigh(a), weigh(b)) })
	width, total := noise, float64(len(week))
	if len(slices.CompactFunc(slices.Clone(week), func(a, b level) bool { return math.Abs(weigh(a)-weigh(b)) <= noise })) > most {
		width = (weigh(week[len(week)-1]) - weigh(week[0])) / float64(most)
	}
	busiest := week[len(week)-1]
	for len(week) > 0 {
		n := slices.IndexFunc(week, func(l level) bool { return weigh(l) > weigh(week[0])+width })
		if n < 0 {
			n = len(week)
		}
		middle := week[n/2]
		middle.share, middle.covers, week = float64(n)/total, week[:n], week[n:]
		levels = append(levels, middle)
	}
	if levels[len(levels)-1].load != busiest.load {
		levels = append(levels, busiest)
	}
	return levels
}
