package memstore

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// Read calls use with the usage since from, as it was known at a time that is
// not before the watermark's last hour. Writes wait until use returns.
func (s *Store) Read(_ context.Context, from, at time.Time, use func(model.Snapshot) error) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.watermark.IsZero() {
		return model.ErrNoUsage
	}
	recent := model.RecentSpan(s.watermark, at)
	if recent.From.Before(s.watermark.Add(-sampleWindow)) {
		return fmt.Errorf("read usage at %s: only the hour up to %s is kept in memory",
			at.Format(time.RFC3339), s.watermark.Format(time.RFC3339))
	}
	snap := model.Snapshot{Recent: recent, Inventory: s.inventory, Load: map[string]model.NodeLoad{}, Watts: map[string][]model.NodeSample{}}
	for _, n := range slices.SortedStableFunc(slices.Values(s.nodes), func(a, b model.NodeSample) int { return a.Minute.Compare(b.Minute) }) {
		snap.AddNodeSample(n)
	}
	places := make([]int, len(s.series))
	for id, known := range s.series {
		if !known.first.After(recent.To) {
			places[id] = len(snap.Series)
			snap.Series = append(snap.Series, s.withSamples(int32(id), recent))
			if use, found := s.highestLimitUse(int32(id), from, recent.To); found {
				snap.LimitUse = append(snap.LimitUse, use)
			}
		}
	}
	snap.Hours, snap.Startups = s.hours(from, recent.To, places), s.startupsBetween(from, recent.To)
	snap.HPAHours, snap.GPUHours = s.hpaHoursBetween(from, recent.To), s.gpuHoursBetween(from, recent.To)
	for _, span := range s.quiet {
		if span.From.Before(from) {
			span.From = from
		}
		if span.To.After(recent.To) {
			span.To = recent.To
		}
		if span.Minutes() > 0 {
			snap.Quiet = append(snap.Quiet, span)
		}
	}
	for _, kill := range s.kills {
		if !kill.At.Before(from) && !kill.At.After(at) {
			snap.OOMKills = append(snap.OOMKills, kill)
		}
	}
	return use(snap)
}

func (s *Store) withSamples(id int32, recent model.Span) model.Series {
	out := s.series[id].Series
	for start, hours := range s.samples {
		if h := hours[id]; h != nil {
			for i, sample := range h {
				out.Place(recent, model.Span{From: start}.Minute(i), sample)
			}
		}
	}
	return out
}

func (s *Store) hours(from, to time.Time, places []int) iter.Seq2[model.SeriesHour, error] {
	sealed := s.summaries
	return func(yield func(model.SeriesHour, error) bool) {
		for _, h := range sealed {
			if h.start.Before(from) || h.start.Add(time.Hour).After(to) {
				continue
			}
			for i, id := range h.ids {
				if !yield(model.SeriesHour{Series: places[id], Start: h.start, Summary: h.summaries[i]}, nil) {
					return
				}
			}
		}
	}
}
