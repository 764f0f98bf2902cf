package source

import (
	"context"
	"slices"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/model"
)

// Reasons for which a finite reading can't be true.
const (
	// Zero is 0 bytes in a running container.
	Zero = "zero"
	// Dip is a CPU rate around a counter that went back.
	Dip = "dip"
	// AboveNode is more cores or memory than the node has.
	AboveNode = "above_node"
)

func (s *Source) drop(metric, reason string, samples int) {
	if samples > 0 {
		s.dropped(metric, reason, samples)
	}
}

// withNextScrape is longer than a span, since a counter that jumps for one scrape looks true until the next.
func (s *Source) withNextScrape(span model.Span) model.Span {
	return model.Span{From: span.From, To: span.To.Add(s.scrape + time.Minute)}
}

// dropInvalidRates removes the CPU of the minutes that a reading of 0 bytes or a dip of the counter has made invalid.
func (s *Source) dropInvalidRates(ctx context.Context, span model.Span, all samplesByKey, suspected prom.Matrix) error {
	keys := slices.DeleteFunc(containerKeys(suspected), func(key model.SeriesKey) bool { return all[key] == nil })
	if len(keys) == 0 {
		return nil
	}
	in := s.eachMinute(s.withNextScrape(span))
	ahead := in.Minutes() - span.Minutes()
	g := s.group(ctx, in.of(keys, !renamed(suspected)))
	dipSeries, leastSeries := g.ask(dips), g.ask(leastMemory)
	if err := g.Wait(); err != nil {
		return err
	}
	dipped, least := timelines(*dipSeries, in.Span, containerKey), timelines(*leastSeries, in.Span, containerKey)
	zeros, aroundDips := 0, 0
	for _, key := range keys {
		for i := range all[key] {
			switch sample := &all[key][i]; {
			case sample.CPU == model.Missing:
			case least[key].at(i) == 0:
				dropCPU(sample)
				zeros++
			case dipped[key].within(i, i+ahead):
				dropCPU(sample)
				aroundDips++
			}
		}
	}
	s.drop(workingSet, Zero, zeros)
	s.drop(cpuSeconds, Dip, aroundDips)
	return nil
}

// dropZeros removes a container that read nothing but 0 bytes, as one in a sandbox does, and those minutes of the others.
func (s *Source) dropZeros(all samplesByKey) {
	dropped := 0
	for key, samples := range all {
		before := dropped
		for i := range samples {
			if samples[i].Memory == 0 {
				samples[i] = model.NoSample
				dropped++
			}
		}
		if dropped > before && !slices.ContainsFunc(samples, func(m model.Sample) bool { return m.Memory > 0 }) {
			delete(all, key)
		}
	}
	s.drop(workingSet, Zero, dropped)
}

func dropCPU(m *model.Sample) {
	m.CPU, m.CPUWait = model.Missing, 0
	m.Constrained = m.Constrained && !m.Empty()
}
