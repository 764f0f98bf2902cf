package recommending

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// habit is how a container uses its resources: a level, a daily wave and noise.
type habit struct {
	cores, bytes float64
	// wave and noise are shares of the level, and phase is in radians.
	wave, phase, noise float64
}

func newHabit(r *rand.Rand) habit {
	return habit{
		cores: min(0.06*math.Exp(1.1*r.NormFloat64()), 2), bytes: min(300e6*math.Exp(0.9*r.NormFloat64()), 6e9),
		wave: 0.6 * r.Float64(), phase: r.NormFloat64(), noise: 0.05 + 0.3*r.Float64(),
	}
}

func (h habit) ofReplica(r *rand.Rand) habit {
	h.cores, h.bytes = h.cores*(0.8+0.4*r.Float64()), h.bytes*(0.9+0.2*r.Float64())
	return h
}

func (h habit) level(at time.Time) (microcores, bytes float64) {
	wave := h.wave * math.Sin(h.phase+2*math.Pi*float64(at.Unix())/day.Seconds())
	return 1e6 * h.cores * (1 + wave), h.bytes * (1 + wave/5)
}

func (h habit) sample(r *rand.Rand, at time.Time) model.Sample {
	cpu, memory := h.level(at)
	return model.Sample{
		CPU: model.Amount(cpu * math.Exp(h.noise*r.NormFloat64())), Memory: pages(memory * (1 + h.noise*r.Float64()/5)),
		Pressure: int32(5000 * r.ExpFloat64()),
	}
}

// summary is like that of an hour of samples, at a sixtieth of the cost.
func (h habit) summary(r *rand.Rand, hour time.Time) model.Summary {
	const all = 1<<model.MinutesPerHour - 1
	cpu, memory := h.level(hour.Add(time.Hour / 2))
	cpu, memory = cpu*(1+h.noise*r.NormFloat64()/8), memory*(1+h.noise*(0.9+r.Float64()/5)/10)
	return model.Summary{
		Minutes: model.PerResource[uint64]{all, all},
		Mean:    model.PerResource[model.Amount]{model.Amount(cpu), model.Amount(memory)},
		Max:     model.PerResource[model.Amount]{model.Amount(cpu * math.Exp(h.noise*(1.9+r.ExpFloat64()/2))), pages(memory * (1.001 + h.noise/10))},
	}
}

func pages(bytes float64) model.Amount { return model.Amount(bytes).RoundUp(4096) }

// batch is what a collector would read of the containers that live in the span, and of the nodes.
func (f *fleet) batch(after time.Time, span model.Span) model.Batch {
	b := model.Batch{After: after, Span: span}
	for _, t := range f.tenants {
		if t.to.After(span.From) {
			s := model.Series{SeriesKey: t.SeriesKey, Lineage: t.Lineage, Samples: make([]model.Sample, span.Minutes())}
			for i := range s.Samples {
				s.Samples[i] = t.sample(f.random, span.Minute(i))
			}
			b.Series = append(b.Series, s)
		}
	}
	for i := range span.Minutes() {
		for _, node := range f.Nodes {
			b.Nodes = append(b.Nodes, model.NodeSample{
				Node: node.Name, Minute: span.Minute(i), Load1: new(8 * f.random.Float64()), CPUWatts: new(90 + 150*f.random.Float64()), CPUSource: "kepler",
			})
		}
	}
	return b
}

// calibration is a week of residuals for each node, about normal. A real one takes a day of runs to gather.
func (f *fleet) calibration(strategy string, now time.Time) model.Calibration {
	// The layout of a stored histogram. The run isn't calibrated if this is wrong, which is checked.
	const period, bins, middle, spread = 6 * time.Hour, 1110, 210, 15
	c := model.Calibration{Strategy: strategy}
	for start := now.Add(-7 * day).Truncate(period); start.Before(now); start = start.Add(period) {
		for _, r := range model.AllResources {
			p := model.Period{Start: start, Bins: make([]int32, bins), Minutes: int64(len(f.Nodes)) * int64(period.Minutes())}
			for range p.Minutes {
				p.Bins[middle+int(spread*f.random.NormFloat64())]++
			}
			p.Observed, p.Overloaded = p.Minutes, p.Minutes/500
			c.Periods[r] = append(c.Periods[r], p)
		}
	}
	return c
}
