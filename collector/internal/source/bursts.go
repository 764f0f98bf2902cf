package source

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/model"
)

// leastAge is the age from which a start time, which is in whole seconds, is exact enough for a rate.
const leastAge = 5 * time.Second

// counter is the CPU counter of one series of a container, with the cores added up.
type counter struct {
	key     model.SeriesKey
	scrapes []prom.SamplePair
	// born has each start time that the series showed.
	born []prom.Time
}

// measureStarts reads the few scrapes around some starts, and finds the highest rate of each.
func (s *Source) measureStarts(ctx context.Context, span model.Span, some []start, ownLabels bool) ([]model.Startup, error) {
	keys, last := extent(some)
	// The lead shows whether a series is new, and the last scrape has the start time of the one before.
	around := model.Span{From: span.Minute(some[0].first - 1).Add(-s.early - s.lookback()), To: span.Minute(last).Add(s.scrape)}
	g := s.group(ctx, s.over(around).of(keys, ownLabels))
	cpu, born := g.ask(cpuScrapes), g.ask(startScrapes)
	if err := g.Wait(); err != nil {
		return nil, err
	}
	byContainer := map[model.SeriesKey][]counter{}
	for _, c := range counters(*cpu, *born) {
		byContainer[c.key] = append(byContainer[c.key], c)
	}
	var startups []model.Startup
	for _, start := range some {
		highest, young := model.Startup{SeriesKey: start.key}, model.Span{From: span.Minute(start.first - 1), To: span.Minute(start.last)}
		for _, c := range byContainer[start.key] {
			for at, cores := range s.bursts(c, prom.Time(around.From.UnixMilli())) {
				minute, rate := at.Time().UTC().Add(time.Minute-time.Millisecond).Truncate(time.Minute), model.Microcores(cores)
				if young.Contains(minute) && whyInvalid(cores) == "" && (rate > highest.CPU || rate == highest.CPU && minute.Before(highest.At)) {
					highest.At, highest.CPU = minute, rate
				}
			}
		}
		if highest.CPU > 0 {
			startups = append(startups, highest)
		}
	}
	return startups, nil
}

// bursts yields the rates of a counter's first minutes, each with the time of its scrape. Nothing is known before from.
func (w windows) bursts(c counter, from prom.Time) iter.Seq2[prom.Time, float64] {
	// A container is well past its start at this age.
	old := 2 * w.early
	return func(yield func(prom.Time, float64) bool) {
		before, begun := prom.SamplePair{Timestamp: from}, from
		for i, now := range c.scrapes {
			apart, rise := now.Timestamp.Sub(before.Timestamp), now.Value-before.Value
			// A counter that keeps over a tenth of its count has dipped, and not begun anew.
			if apart > w.lookback() || 10*now.Value < before.Value {
				begun = now.Timestamp
			}
			if rise < 0 {
				rise = now.Value
			}
			age, dated := c.age(now.Timestamp)
			// The mean since the start sees a burst before the first scrape.
			if dated && age >= leastAge && age <= w.early && !yield(now.Timestamp, float64(now.Value)/age.Seconds()) {
				return
			}
			// After an outage an old container's series is new too. Its age gives it away, or else a count that this rate can't add up to.
			rate := float64(rise) / apart.Seconds()
			young := begun != from && now.Timestamp.Sub(begun) <= w.early && age <= old && rate*old.Seconds() > float64(now.Value)
			if i > 0 && young && apart <= w.early && (now.Value >= before.Value || begun == now.Timestamp) && !yield(now.Timestamp, rate) {
				return
			}
			before = now
		}
	}
}

// age is the time since the latest start before a scrape.
func (c counter) age(at prom.Time) (age time.Duration, dated bool) {
	for _, born := range c.born {
		if since := at.Sub(born); since >= 0 && (!dated || since < age) {
			age, dated = since, true
		}
	}
	return age, dated
}

// counters joins the series that differ only in their core, and the pieces of one that a split query gives. A total beside its cores is a counter of its own.
func counters(cpu, starts prom.Matrix) (all []counter) {
	ofMetric := map[prom.LabelName]struct{}{prom.MetricNameLabel: {}, prom.MetricTypeLabel: {}, prom.MetricUnitLabel: {}, "cpu": {}}
	identify := func(series *prom.SampleStream) uint64 { return prom.SignatureWithoutLabels(series.Metric, ofMetric) }
	born := map[uint64][]prom.Time{}
	for _, series := range starts {
		id := identify(series)
		for _, point := range series.Values {
			if t := prom.Time(point.Value * 1000); whyInvalid(float64(point.Value)) == "" && !slices.Contains(born[id], t) {
				born[id] = append(born[id], t)
			}
		}
	}
	type group struct {
		id    uint64
		key   model.SeriesKey
		total bool
	}
	type reading struct {
		group
		core string
		at   prom.Time
	}
	sums, counted := map[group]map[prom.Time]prom.SampleValue{}, map[reading]bool{}
	for _, series := range cpu {
		key, _ := containerKey(series)
		core := label(series, "cpu")
		g := group{identify(series), key, core == "" || core == "total"}
		if sums[g] == nil {
			sums[g] = map[prom.Time]prom.SampleValue{}
		}
		for _, point := range series.Values {
			if r := (reading{g, core, point.Timestamp}); !counted[r] {
				counted[r] = true
				sums[g][point.Timestamp] += point.Value
			}
		}
	}
	for g, sum := range sums {
		c := counter{key: g.key, born: born[g.id]}
		for _, at := range slices.Sorted(maps.Keys(sum)) {
			if whyInvalid(float64(sum[at])) == "" {
				c.scrapes = append(c.scrapes, prom.SamplePair{Timestamp: at, Value: sum[at]})
			}
		}
		all = append(all, c)
	}
	return all
}
