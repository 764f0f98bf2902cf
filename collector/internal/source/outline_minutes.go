package source

import (
	"context"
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
	all := map[model.SeriesKey][]model.Sample{}
	minutesOf := func(key model.SeriesKey, hour int) []model.Sample {
		if all[key] == nil {
			all[key] = slices.Repeat([]model.Sample{model.NoSample}, span.Minutes())
		}
		return all[key][(hour-first)*model.MinutesPerHour:][:model.MinutesPerHour]
	}
	events, peaks := make([][]model.SeriesKey, end-first), make([][]model.SeriesKey, end-first)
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
					peaks[i-first] = append(peaks[i-first], key)
				}
			}
		}
	}

	var mu sync.Mutex
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(hoursAtOnce)
	refine := func(hour int, keys []model.SeriesKey, queries []query, set func(*model.Sample, model.Sample)) {
		for _, in := range o.scopes(hour, keys) {
			g.Go(func() error {
				read, err := o.source.usage(ctx, in, chunk, queries)
				mu.Lock()
				defer mu.Unlock()
				for key, samples := range read {
					minutes := minutesOf(key, hour)
					for m := range minutes {
						set(&minutes[m], samples[m])
					}
				}
				return err
			})
		}
	}
	for i := first; i < end; i++ {
		refine(i, events[i-first], allUsage, func(m *model.Sample, read model.Sample) { *m = read })
		refine(i, peaks[i-first], demand, func(m *model.Sample, read model.Sample) { m.CPU, m.Pressure = read.CPU, read.Pressure })
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return measuredSeries(all), nil
}

// scopes cover one hour of some containers. If those are many, one query for all costs less.
func (o *Outline) scopes(hour int, keys []model.SeriesKey) (scopes []scope) {
	whole := o.source.eachMinute(model.Span{From: o.start(hour), To: o.start(hour + 1)})
	if len(keys) > max(mostNamedPods, len(o.hours)/2) {
		return []scope{whole}
	}
	slices.SortFunc(keys, compareKeys)
	for lot := range slices.Chunk(keys, mostNamedPods) {
		scopes = append(scopes, whole.of(lot, !o.renamed))
	}
	return scopes
}
