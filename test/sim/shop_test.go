package sim

import (
	"slices"
	"testing"
	"time"
)

func TestGeneratedUsageDependsOnlyOnTheSeed(t *testing.T) {
	day := func(seed uint64) (samples []Sample) {
		for _, w := range Generate(seed) {
			for minute := range int64(24 * 60) {
				s, _ := w.Usage(time.Unix(minute*60, 0), 0)
				samples = append(samples, s)
			}
		}
		return samples
	}
	first := day(1)
	if !slices.Equal(first, day(1)) || slices.Equal(first, day(2)) {
		t.Error("usage must repeat for one seed, and differ for another")
	}
}

func TestSpikesAreRareButHappen(t *testing.T) {
	const week = 7 * 24 * 6
	usage, bursts := spiky(1, 0, 1, 1), 0.0
	for tick := range int64(week) {
		s, _ := usage(time.Unix(tick*600, 0), 0)
		bursts += s.Cores
	}
	if share := bursts / week; share < 0.05 || share > 0.12 {
		t.Errorf("bursts take %.2f of the time, want about 1/12", share)
	}
}
