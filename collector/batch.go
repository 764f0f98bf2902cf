package collector

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tare-k8s/tare/collector/internal/source"
	"github.com/tare-k8s/tare/internal/model"
)

// usage is the part of a batch that is read first.
type usage struct {
	window   model.Span
	series   []model.Series
	arrivals *source.Arrivals
}

// completeBatch returns nil if the window has nothing to store yet.
func (p *pass) completeBatch(ctx context.Context, after time.Time, u usage) (*model.Batch, error) {
	last := u.window.To.Equal(p.end)
	if last {
		p.reportInputs(ctx)
	}
	b := &model.Batch{After: after, Span: u.window, Series: u.series}
	elsewhere, err := p.measuredElsewhere(ctx, b)
	if err != nil {
		return nil, err
	}
	// The samples of a pod that runs may still come, through another scraper than those of the others.
	idle := !slices.ContainsFunc(p.inventory.Pods, func(pod model.Pod) bool { return pod.Phase == model.Running })
	trimLateMinutes(b, p.now.Add(-lateness), func(minute int) bool { return scraped(b, minute) || idle && elsewhere[minute] })
	// Containers that all read 0 bytes are no empty Prometheus: a batch without series lets their workloads say that they lack usage.
	begun := !after.IsZero() || len(b.Series) > 0 || last && p.readZeros.Load()
	if b.GPUHours, err = p.gpuHours(ctx, b.Span); err != nil {
		return nil, err
	}
	// GPUs alone are worth keeping. A scan has no use for them without sizes, and says what is missing.
	if !begun && len(b.GPUHours) > 0 && !p.options.Summarised {
		begun = true
		p.notify(ctx, slog.LevelWarn, "at first only GPUs are collected, as there is "+p.source.Empty(b.Span).Error())
	}
	if b.Span.Minutes() == 0 || !begun {
		return nil, nil
	}
	b.Gaps, b.Quiet = emptyRuns(b, elsewhere)

	var history []source.Kill
	g, reading := errgroup.WithContext(ctx)
	if span := p.nodeMinutes(b.Span); span.Minutes() > 0 {
		g.Go(func() (err error) {
			b.Nodes, err = p.source.Nodes(reading, span, p.inventory.Nodes)
			return err
		})
	}
	g.Go(func() (err error) {
		b.Startups, err = p.source.Startups(reading, b.Span, u.arrivals)
		return err
	})
	g.Go(func() (err error) {
		b.LimitUse, err = p.source.LimitUse(reading, b.Span, keysOf(b.Series))
		return err
	})
	g.Go(func() (err error) {
		b.HPAHours, err = p.hpaHours(reading, b.Span, last)
		return err
	})
	g.Go(func() (err error) {
		history, err = p.source.OOMKills(reading, b.Span)
		return err
	})
	if err := g.Wait(); err != nil {
		return nil, err
	}
	markConstrained(b, &p.inventory, p.end.Add(-time.Hour))
	b.OOMKills = p.kills.merge(history, last)
	dropUnmeasuredStarts(b)
	if err := p.setLineages(ctx, b); err != nil {
		return nil, err
	}
	p.reportOwners(ctx, b)
	return b, nil
}

// nodeMinutes is the part of a span whose load and power the Sink keeps. It may end before it begins.
func (p *pass) nodeMinutes(span model.Span) model.Span {
	if since := p.end.Add(-lateness - 2*time.Hour); p.options.Summarised && span.From.Before(since) {
		span.From = since
	}
	return span
}

func keysOf(series []model.Series) []model.SeriesKey {
	keys := make([]model.SeriesKey, len(series))
	for i := range series {
		keys[i] = series[i].SeriesKey
	}
	return keys
}

// dropUnmeasuredStarts is for a container that ended before it had a sample.
func dropUnmeasuredStarts(b *model.Batch) {
	measured := make(map[model.SeriesKey]bool, len(b.Series))
	for i := range b.Series {
		measured[b.Series[i].SeriesKey] = true
	}
	b.Startups = slices.DeleteFunc(b.Startups, func(s model.Startup) bool { return !measured[s.SeriesKey] })
}

// scraped reports whether a minute has a memory sample. CPU doesn't count, since a rate goes on for a while after the last scrape.
func scraped(b *model.Batch, minute int) bool {
	return slices.ContainsFunc(b.Series, func(s model.Series) bool { return s.Samples[minute].Memory != model.Missing })
}

// measuredElsewhere marks the minutes in which other namespaces than the chosen ones had usage, if these lack any.
// A namespace of jobs is often without a pod, and Prometheus is then neither late nor down.
func (p *pass) measuredElsewhere(ctx context.Context, b *model.Batch) ([]bool, error) {
	if begun := !b.After.IsZero() || len(b.Series) > 0; begun && len(p.options.Collector.Namespaces) > 0 {
		for i := range b.Span.Minutes() {
			if !scraped(b, i) {
				return p.source.MeasuredAnywhere(ctx, b.Span)
			}
		}
	}
	return make([]bool, b.Span.Minutes()), nil
}

// trimLateMinutes cuts off the trailing minutes after recent that have not arrived.
func trimLateMinutes(b *model.Batch, recent time.Time, arrived func(minute int) bool) {
	n := b.Span.Minutes()
	for n > 0 && b.Span.Minute(n-1).After(recent) && !arrived(n-1) {
		n--
	}
	b.Span.To = b.Span.Minute(n - 1)
	for i := range b.Series {
		b.Series[i].Samples = b.Series[i].Samples[:n]
	}
	b.Series = slices.DeleteFunc(b.Series, func(s model.Series) bool {
		return !slices.ContainsFunc(s.Samples, func(m model.Sample) bool { return !m.Empty() })
	})
}

// emptyRuns lists the runs of minutes without a container: the gaps, and those in which only the chosen namespaces had none.
// The time before a cluster's first sample is neither.
func emptyRuns(b *model.Batch, elsewhere []bool) (gaps, quiet []model.Span) {
	add := func(runs []model.Span, from, to time.Time) []model.Span {
		if last := len(runs) - 1; last >= 0 && runs[last].To.Equal(from) {
			runs[last].To = to
			return runs
		}
		return append(runs, model.Span{From: from, To: to})
	}
	started := !b.After.IsZero()
	if started && b.After.Before(b.Span.From) {
		gaps = add(gaps, b.After, b.Span.From)
	}
	for i := range b.Span.Minutes() {
		switch {
		case slices.ContainsFunc(b.Series, func(s model.Series) bool { return s.Measured(i) }):
			started = true
		case started && elsewhere[i]:
			quiet = add(quiet, b.Span.Minute(i-1), b.Span.Minute(i))
		case started:
			gaps = add(gaps, b.Span.Minute(i-1), b.Span.Minute(i))
		}
	}
	return gaps, quiet
}
