package source

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/internal/model"
)

// hoursAtOnce keeps the client's slots full, and bounds the replies in memory.
const hoursAtOnce = 8

// Summaries is Source.Usage for whole hours of the span, as series that have Hours.
func (o *Hourly) Summaries(ctx context.Context, span model.Span, chunk time.Duration) ([]model.Series, error) {
	first, end := o.index(span.From), o.index(span.To)
	all := map[model.SeriesKey][]model.Summary{}
	incomplete, mayHoldPeak := map[int][]model.SeriesKey{}, map[int][]model.SeriesKey{}
	for key, hours := range o.hours {
		summaries := make([]model.Summary, end-first)
		for i := first; i < end; i++ {
			if h := hours[i]; needsMinutes(hours, i) {
				all[key], incomplete[i] = summaries, append(incomplete[i], key)
			} else if h.complete() {
				all[key], summaries[i-first] = summaries, h.summary()
				if h.mayHoldPeak {
					mayHoldPeak[i] = append(mayHoldPeak[i], key)
				}
			}
		}
	}

	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(hoursAtOnce)
	// No two of these write the same container's hour.
	readMinutes := func(hour int, keys []model.SeriesKey, read func(scope) (samplesByKey, error), resources ...model.Resource) {
		for in, some := range o.scopes(hour, keys) {
			g.Go(func() error {
				found, err := read(in)
				o.source.dropAboveNodes(found, o.exceeded)
				for _, key := range some {
					if found[key] != nil {
						overwrite(&all[key][hour-first], model.Summarise(found[key], 1), resources)
					}
				}
				return err
			})
		}
	}
	readAll := func(in scope) (samplesByKey, error) { return o.source.validUsage(ctx, in, chunk) }
	readDemand := func(in scope) (samplesByKey, error) { return o.source.usage(ctx, in, chunk, true) }
	for i := first; i < end; i++ {
		readMinutes(i, incomplete[i], readAll, model.CPU, model.Memory)
		readMinutes(i, mayHoldPeak[i], readDemand, model.CPU)
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	var series []model.Series
	for _, key := range slices.SortedFunc(maps.Keys(all), compareKeys) {
		if slices.ContainsFunc(all[key], func(hour model.Summary) bool { return !hour.Empty() }) {
			series = append(series, model.Series{SeriesKey: key, Hours: all[key]})
		}
	}
	return series, nil
}

// summary is that of a complete hour. Its means are unknown, so the maxima stand for them.
func (h hourMaxima) summary() model.Summary {
	const allMinutes = 1<<model.MinutesPerHour - 1
	highest := model.PerResource[model.Amount]{model.CPU: h.highest.CPU, model.Memory: h.highest.Memory}
	return model.Summary{Minutes: model.PerResource[uint64]{allMinutes, allMinutes}, Max: highest, Mean: highest}
}

func overwrite(into *model.Summary, from model.Summary, resources []model.Resource) {
	into.Constrained = from.Constrained
	for _, r := range resources {
		into.Minutes[r], into.Max[r], into.Mean[r] = from.Minutes[r], from.Max[r], from.Mean[r]
	}
}

// Startups is Source.Startups for whole hours of the span. A start interrupts its hour, so only the containers
// of such hours are looked at, and of the hours next to them, which a start-up may reach into.
func (o *Hourly) Startups(ctx context.Context, span model.Span) ([]model.Startup, error) {
	var mu sync.Mutex
	var all []model.Startup
	g, reading := errgroup.WithContext(ctx)
	g.SetLimit(hoursAtOnce)
	for i := o.index(span.From); i < o.index(span.To); i++ {
		var keys []model.SeriesKey
		scraped := false
		for key, hours := range o.hours {
			if needsMinutes(hours, i) || i > 0 && hours[i-1].interrupted && !hours[i].highest.Empty() {
				keys = append(keys, key)
			}
			scraped = scraped || i > 0 && hours[i-1].complete() && hours[i].complete()
		}
		for in := range o.scopes(i, keys) {
			g.Go(func() error {
				found, err := o.source.startups(reading, in, scraped)
				mu.Lock()
				defer mu.Unlock()
				all = append(all, found...)
				return err
			})
		}
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return o.source.possibleStartups(ctx, span, all)
}

// scopes cover one hour of some containers, and come with those. If they are many, one query for all costs less.
func (o *Hourly) scopes(hour int, keys []model.SeriesKey) iter.Seq2[scope, []model.SeriesKey] {
	return func(yield func(scope, []model.SeriesKey) bool) {
		whole := o.source.eachMinute(model.Span{From: o.start(hour), To: o.start(hour + 1)})
		if len(keys) > max(mostNamedPods, len(o.hours)/2) {
			yield(whole, keys)
			return
		}
		slices.SortFunc(keys, compareKeys)
		for some := range slices.Chunk(keys, mostNamedPods) {
			if !yield(whole.of(some, !o.renamed), some) {
				return
			}
		}
	}
}
