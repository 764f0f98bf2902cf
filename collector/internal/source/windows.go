package source

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/model/scrape"
)

const (
	// block is how often start-ups and the use of limits are read, since each costs Prometheus about as much as usage.
	block = 5 * time.Minute
	// remeasure is how long a measured scrape interval is relied on.
	remeasure = time.Hour
)

func blocksEndingIn(span model.Span) model.Span {
	return model.Span{From: span.From.Truncate(block), To: span.To.Truncate(block)}
}

// windows are the lengths of time in queries that depend on how often cAdvisor is scraped.
type windows struct {
	// every is the scrape interval; 0 if it is unknown.
	every time.Duration
	// scrape is the fewest whole minutes that hold one scrape.
	scrape     time.Duration
	rateWindow time.Duration
	// early is how long a container counts as starting.
	early time.Duration
}

func windowsFor(every, rateWindow time.Duration) windows {
	return windows{every: every, scrape: scrape.Window(1, every), rateWindow: scrape.RateWindow(every, rateWindow), early: scrape.RateWindow(every, block)}
}

// lookback is how long a series must have had no scrape to count as gone.
func (w windows) lookback() time.Duration { return max(lookback, 2*w.scrape) }

// guard is how long a dip spoils a rate: for as long as it is in the window, and it shows only beside the scrape before it.
func (w windows) guard() time.Duration { return w.rateWindow + 2*w.scrape }

// behind is how far before a span a counter that went back still matters: as a dip, or as a start.
func (w windows) behind() time.Duration { return max(w.guard(), w.early) }

// young takes in the minute in which a start-up ends.
func (w windows) young() time.Duration { return w.early + time.Minute }

// placeholders lists each length that a query's form may name, followed by its value. No name begins with a later one.
func (w windows) placeholders(in scope) []string {
	text := func(d time.Duration) string { return prom.Duration(d).String() }
	span := in.To.Sub(in.From)
	return list(
		"$rate", text(w.rateWindow),
		"$counted", text(w.rateWindow+w.scrape),
		"$block", text(max(block, w.rateWindow)),
		"$span", text(span),
		// A subquery is a second short, so that it has the same steps whether or not the server includes its left edge.
		"$steps", text(max(span-time.Second, time.Second)),
		"$guard", text(w.guard()),
		"$reach", text(span+w.behind()),
		"$scrape", text(w.scrape),
		"$lookback", text(w.lookback()),
		"$young", text(w.young()),
		// $old is an age in seconds at which a container is well past its start.
		"$old", strconv.Itoa(int(2*w.early/time.Second)),
	)
}

// Windows gives the scrape interval, or 0 if it is unknown, and the rate window in use.
func (s *Source) Windows() (every, rateWindow time.Duration) { return s.every, s.rateWindow }

// fitWindows keeps the present windows while no interval can be measured.
func (s *Source) fitWindows(ctx context.Context, at time.Time) error {
	if at.Sub(s.measured).Abs() < remeasure {
		return nil
	}
	every, err := s.interval(ctx, at)
	if every > 0 {
		s.windows, s.measured = windowsFor(every, s.askedWindow), at
	}
	return err
}

// interval reads the raw samples of a few pods. A container that two jobs scrape has the quicker one's interval.
func (s *Source) interval(ctx context.Context, at time.Time) (longest time.Duration, err error) {
	keys, ownLabels, err := s.longRunning(ctx, at, s.namespaces)
	if err == nil && len(keys) == 0 && len(s.namespaces) > 0 {
		keys, ownLabels, err = s.longRunning(ctx, at, nil)
	}
	if err != nil || len(keys) == 0 {
		return 0, err
	}
	matrix, err := s.readAnyCluster(ctx, recentScrapes, s.at(at).of(keys, ownLabels))
	if err != nil {
		return 0, err
	}
	intervals := map[model.SeriesKey]time.Duration{}
	for _, series := range matrix {
		key, _ := containerKey(series)
		if gap := medianGap(series.Values); gap > 0 {
			intervals[key] = min(cmp.Or(intervals[key], gap), gap)
		}
	}
	for _, key := range keys {
		longest = max(longest, intervals[key])
	}
	return longest, nil
}

// longRunning picks a few containers that had run for long at a time. No namespaces stands for all.
func (s *Source) longRunning(ctx context.Context, at time.Time, namespaces []string) (keys []model.SeriesKey, ownLabels bool, err error) {
	const mostSampled = 12
	in := s.at(at)
	in.namespaces = namespaces
	sample, err := s.readAnyCluster(ctx, longestRunning, in)
	keys = containerKeys(sample)
	return keys[:min(len(keys), mostSampled)], !renamed(sample), err
}

// medianGap is the lower median, so that one outage among few scrapes doesn't pass for the interval.
func medianGap(samples []prom.SamplePair) time.Duration {
	var gaps []time.Duration
	for i := 1; i < len(samples); i++ {
		gaps = append(gaps, samples[i].Timestamp.Sub(samples[i-1].Timestamp))
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	return gaps[(len(gaps)-1)/2].Round(time.Second)
}
