package history

import (
	"math/bits"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// block is the grain of coverage. A block with any sample counts as observed,
// so a slow or uneven scrape is not taken for a gap.
const (
	blocksPerHour = model.BlocksPerHour
	blockMinutes  = model.MinutesPerHour / blocksPerHour
	blockSeconds  = 60 * blockMinutes
)

// record is the history of one container of a workload, over all replicas or over those of one slot.
type record struct {
	// blocks has a bit for each block in which both resources were measured.
	blocks coverage
	// covered is the length of those blocks.
	covered                              time.Duration
	highest, sameHour                    model.PerResource[model.Amount]
	seen                                 interval
	everConstrained, sameHourConstrained bool
}

// coverage has a set of blocks for each hour, back from the present one.
type coverage []uint16

// add returns the blocks that are new.
func (c *coverage) add(ago int, blocks uint16) uint16 {
	if ago >= len(*c) {
		*c = append(*c, make(coverage, ago+1-len(*c))...)
	}
	added := blocks &^ (*c)[ago]
	(*c)[ago] |= added
	return added
}

var unmeasured = model.PerResource[model.Amount]{model.Missing, model.Missing}

func newRecord() *record { return &record{highest: unmeasured, sameHour: unmeasured} }

func (rec *record) add(c *Calendar, ago int, s *model.Summary, seen interval) {
	for _, r := range model.AllResources {
		rec.highest[r] = max(rec.highest[r], s.Max[r])
	}
	if c.isSameHour(ago) {
		rec.addSameHour(s)
	}
	rec.everConstrained = rec.everConstrained || s.Constrained
	rec.covered += length(rec.blocks.add(ago, measuredBlocks(s)))
	rec.seen = rec.seen.union(seen)
}

// addSameHour takes an ended hour that the calendar marks.
func (rec *record) addSameHour(s *model.Summary) {
	for _, r := range model.AllResources {
		rec.sameHour[r] = max(rec.sameHour[r], s.Max[r])
	}
	rec.sameHourConstrained = rec.sameHourConstrained || s.Constrained
}

func measuredBlocks(s *model.Summary) uint16 {
	return blocksOf(s.Minutes[model.CPU]) & blocksOf(s.Minutes[model.Memory])
}

// observed is the time for which there are samples, gaps left out.
func (rec *record) observed() time.Duration { return min(rec.covered, rec.seen.length()) }

func length(blocks ...uint16) time.Duration {
	n := 0
	for _, b := range blocks {
		n += bits.OnesCount16(b)
	}
	return time.Duration(n) * blockMinutes * time.Minute
}

func blocksOf(minutes uint64) uint16 {
	// Most hours have a sample at the start of every block.
	const starts = (1<<model.MinutesPerHour - 1) / (1<<blockMinutes - 1)
	if minutes&starts == starts {
		return 1<<blocksPerHour - 1
	}
	var blocks uint16
	for b := range blocksPerHour {
		if minutes>>(b*blockMinutes)&(1<<blockMinutes-1) != 0 {
			blocks |= 1 << b
		}
	}
	return blocks
}

// interval runs from the start of a first minute to the end of a last, in Unix seconds. The zero value is empty.
type interval struct{ from, to int64 }

func intervalOf(hour time.Time, minutes uint64) interval {
	if minutes == 0 {
		return interval{}
	}
	return interval{hour.Unix() + 60*int64(bits.TrailingZeros64(minutes)), hour.Unix() + 60*int64(bits.Len64(minutes))}
}

func (a interval) union(b interval) interval {
	switch {
	case a == interval{}:
		return b
	case b == interval{}:
		return a
	}
	return interval{min(a.from, b.from), max(a.to, b.to)}
}

func (a interval) length() time.Duration { return time.Duration(a.to-a.from) * time.Second }
