package source

import (
	"context"
	"slices"
	"time"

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

// validUsage is usage without the minutes that a reading of 0 bytes or a dip of the CPU counter has made invalid.
func (s *Source) validUsage(ctx context.Context, in scope, chunk time.Duration) (samplesByKey, error) {
	all, err := s.usage(ctx, in, chunk, false)
	if err != nil {
		return nil, err
	}
	s.dropZeros(all)
	if len(all) == 0 {
		return all, nil
	}

	// A counter that jumps for one scrape looks true until the next.
	ahead := s.scrape + time.Minute
	in.To = in.To.Add(ahead)
	once := in
	once.step = 0
	found, err := s.read(ctx, suspects, once)
	keys := slices.DeleteFunc(containerKeys(found), func(key model.SeriesKey) bool { return all[key] == nil })
	if err != nil || len(keys) == 0 {
		return all, err
	}
	g := s.group(ctx, in.of(keys, !renamed(found)))
	dipSeries, leastSeries := g.ask(dips), g.ask(leastMemory)
	if err := g.Wait(); err != nil {
		return nil, err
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
			case dipped[key].within(i, i+int(ahead/time.Minute)):
				dropCPU(sample)
				aroundDips++
			}
		}
	}
	s.drop(workingSet, Zero, zeros)
	s.drop(cpuSeconds, Dip, aroundDips)
	return all, nil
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
