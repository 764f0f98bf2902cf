package source

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/internal/model"
)

// hoursAtOnce keeps the client's slots full, and bounds the replies in memory.
const hoursAtOnce = 8

// Usage is Source.Usage for whole hours of the outline. Every minute of an hour that
// is neither eventful nor decisive has that hour's highest CPU and memory.
func (o *Outline) Usage(ctx context.Context, span model.Span, chunk time.Duration) ([]model.Series, error) {
	first, end := o.index(span.From), o.index(span.To)
	all := map[model.SeriesKey][]model.Sample{}
	minutesOf := func(key model.SeriesKey, hour int) []model.Sample {
		if all[key] == nil {
			all[key] = slices.Repeat([]model.Sample{model.NoSample}, span.Minutes())
		}
		return all[key][(hour-first)*model.MinutesPerHour:][:model.MinutesPerHour]
	}
	wanted := make([][]model.SeriesKey, end-first)
	for key, hours := range o.hours {
		for i := first; i < end; i++ {
			if h := hours[i]; h.decisive || eventful(hours, i) {
				wanted[i-first] = append(wanted[i-first], key)
			} else if h.plain() {
				minutes := minutesOf(key, i)
				for m := range minutes {
					minutes[m].CPU, minutes[m].Memory = h.highest.CPU, h.highest.Memory
				}
			}
		}
	}

	var mu sync.Mutex
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(hoursAtOnce)
	for i := first; i < end; i++ {
		for _, in := range o.scopes(i, wanted[i-first]) {
			g.Go(func() error {
				read, err := o.source.usage(ctx, in, chunk)
				mu.Lock()
				defer mu.Unlock()
				for key, samples := range read {
					copy(minutesOf(key, i), samples)
				}
				return err
			})
		}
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
		scopes = append(scopes, whole.of(lot))
	}
	return scopes
}

// Startups is Source.Startups for whole hours of the outline. It looks only where something happened.
func (o *Outline) Startups(ctx context.Context, span model.Span) ([]model.Startup, error) {
	found := make([][]model.Startup, o.length())
	keys := slices.SortedFunc(maps.Keys(o.hours), compareKeys)
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(hoursAtOnce)
	for i := o.index(span.From); i < o.index(span.To); i++ {
		var suspects, witness []model.SeriesKey
		for _, key := range keys {
			switch hours := o.hours[key]; {
			case hours[i].odd || i > 0 && hours[i-1].odd:
				suspects = append(suspects, key)
			case witness == nil && hours[i].plain():
				// A container that ran all along shows the query that Prometheus was scraping.
				witness = []model.SeriesKey{key}
			}
		}
		if len(suspects) == 0 {
			continue
		}
		in := o.source.eachMinute(model.Span{From: o.start(i), To: o.start(i + 1)}).of(slices.Concat(suspects, witness))
		g.Go(func() (err error) {
			found[i], err = o.source.startups(ctx, in)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(found...), nil
}
