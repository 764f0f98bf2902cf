package source

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/internal/model"
)

// hoursAtOnce keeps the client's slots full, and bounds the replies in memory.
const hoursAtOnce = 8

// Usage is Source.Usage for whole hours of the outline. Every minute of an uneventful
// hour has that hour's highest memory and, unless the hour is decisive, its highest CPU.
func (o *Outline) Usage(ctx context.Context, span model.Span, chunk time.Duration) ([]model.Series, error) {
	first, end := o.index(span.From), o.index(span.To)
	all := samplesByKey{}
	minutesOf := func(key model.SeriesKey, hour int) []model.Sample {
		if all[key] == nil {
			all[key] = slices.Repeat([]model.Sample{model.NoSample}, span.Minutes())
		}
		return all[key][(hour-first)*model.MinutesPerHour:][:model.MinutesPerHour]
	}
	events, decisive := make([][]model.SeriesKey, end-first), make([][]model.SeriesKey, end-first)
	for key, hours := range o.hours {
		for i := first; i < end; i++ {
			if h := hours[i]; eventful(hours, i) {
				events[i-first] = append(events[i-first], key)
			} else if h.plain() {
				minutes := minutesOf(key, i)
				for m := range minutes {
					minutes[m].CPU, minutes[m].Memory = h.highest.CPU, h.highest.Memory
				}
				if h.decisive {
					decisive[i-first] = append(decisive[i-first], key)
				}
			}
		}
	}

	var mu sync.Mutex
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(hoursAtOnce)
	refine := func(hour int, keys []model.SeriesKey, read func(scope) (samplesByKey, error), set func(*model.Sample, model.Sample)) {
		for in, lot := range o.scopes(hour, keys) {
			g.Go(func() error {
				found, err := read(in)
				mu.Lock()
				defer mu.Unlock()
				for _, key := range lot {
					minutes := minutesOf(key, hour)
					for m, sample := range found[key] {
						set(&minutes[m], sample)
					}
				}
				return err
			})
		}
	}
	readAll := func(in scope) (samplesByKey, error) { return o.source.screenedUsage(ctx, in, chunk) }
	readDemand := func(in scope) (samplesByKey, error) { return o.source.usage(ctx, in, chunk, demand) }
	for i := first; i < end; i++ {
		refine(i, events[i-first], readAll, func(m *model.Sample, read model.Sample) { *m = read })
		refine(i, decisive[i-first], readDemand, func(m *model.Sample, read model.Sample) { m.CPU, m.Pressure = read.CPU, read.Pressure })
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	o.source.dropAboveNodes(all, o.exceeded)
	return measuredSeries(all), nil
}

// Startups is Source.Startups for whole hours of the outline. A start makes its hour odd, so only the containers
// of such hours are looked at, and of the hours next to them, which a start-up may reach into.
func (o *Outline) Startups(ctx context.Context, span model.Span) ([]model.Startup, error) {
	var mu sync.Mutex
	var all []model.Startup
	g, reading := errgroup.WithContext(ctx)
	g.SetLimit(hoursAtOnce)
	for i := o.index(span.From); i < o.index(span.To); i++ {
		var keys []model.SeriesKey
		scraped := false
		for key, hours := range o.hours {
			if eventful(hours, i) || i > 0 && hours[i-1].odd && !hours[i].highest.Empty() {
				keys = append(keys, key)
			}
			scraped = scraped || i > 0 && hours[i-1].plain() && hours[i].plain()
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
func (o *Outline) scopes(hour int, keys []model.SeriesKey) iter.Seq2[scope, []model.SeriesKey] {
	return func(yield func(scope, []model.SeriesKey) bool) {
		whole := o.source.eachMinute(model.Span{From: o.start(hour), To: o.start(hour + 1)})
		if len(keys) > max(mostNamedPods, len(o.hours)/2) {
			yield(whole, keys)
			return
		}
		slices.SortFunc(keys, compareKeys)
		for lot := range slices.Chunk(keys, mostNamedPods) {
			if !yield(whole.of(lot, !o.renamed), lot) {
				return
			}
		}
	}
}
