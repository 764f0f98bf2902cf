package source

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/internal/model"
)

// start is the minutes in which one container was young, as indexes into a span.
type start struct {
	key         model.SeriesKey
	first, last int
}

// Startups reads the highest CPU rate of each start within a span. One sparse query
// finds the starts. Only those are then read scrape by scrape, a hundred at a time.
func (s *Source) Startups(ctx context.Context, span model.Span) ([]model.Startup, error) {
	return s.startups(ctx, s.eachMinute(span))
}

func (s *Source) startups(ctx context.Context, in scope) ([]model.Startup, error) {
	span := in.Span
	young, err := s.read(ctx, youngContainers, in)
	if err != nil {
		return nil, err
	}
	lots := slices.Collect(slices.Chunk(starts(timelines(young, span, containerKey)), mostNamedPods))
	found := make([][]model.Startup, len(lots))
	g, ctx := errgroup.WithContext(ctx)
	for i, lot := range lots {
		g.Go(func() (err error) {
			found[i], err = s.measureStarts(ctx, span, lot)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(found...), nil
}

// starts lists the runs of young minutes, oldest first, so that neighbours share a short query.
// A crash loop would be one long run, which is cut at each hour's length.
func starts(young map[model.SeriesKey]timeline) (all []start) {
	for key, line := range young {
		for i := 0; i < len(line); i++ {
			if line[i] == absent {
				continue
			}
			first := i
			for line.at(i+1) != absent && i+1-first < model.MinutesPerHour {
				i++
			}
			all = append(all, start{key, first, i})
		}
	}
	slices.SortFunc(all, func(a, b start) int { return cmp.Or(cmp.Compare(a.first, b.first), compareKeys(a.key, b.key)) })
	return all
}

func (s *Source) measureStarts(ctx context.Context, span model.Span, lot []start) ([]model.Startup, error) {
	keys, last := make([]model.SeriesKey, len(lot)), 0
	for i, start := range lot {
		keys[i], last = start.key, max(last, start.last)
	}
	g := s.group(ctx, s.eachMinute(model.Span{From: span.Minute(lot[0].first - 1), To: span.Minute(last)}).of(keys))
	between, since := g.ask(startBetweenScrapes), g.ask(startSinceCreation)
	if err := g.Wait(); err != nil {
		return nil, err
	}
	rates := timelines(slices.Concat(*between, *since), span, containerKey)
	var startups []model.Startup
	for _, start := range lot {
		highest := model.Startup{SeriesKey: start.key}
		for i := start.first; i <= start.last; i++ {
			if rate := rates[start.key].at(i); rate != absent && model.Microcores(rate) > highest.CPU {
				highest.At, highest.CPU = span.Minute(i), model.Microcores(rate)
			}
		}
		if highest.CPU > 0 {
			startups = append(startups, highest)
		}
	}
	return startups, nil
}
