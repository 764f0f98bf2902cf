package source

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/model"
)

// lookback is how long Prometheus shows a series after its last sample.
const lookback = 5 * time.Minute

// largest is above any real reading, and leaves room to sum and double in an int64.
const largest = 1 << 53

// whyInvalid says why a value can't be a measurement; empty if it can.
func whyInvalid(v float64) string {
	switch {
	case math.IsNaN(v):
		return "nan"
	case math.IsInf(v, 0) || v > largest:
		return "inf"
	case v < 0:
		return "negative"
	}
	return ""
}

// measure reads a query for each minute of a scope, and reports the values that minutes will skip.
func (s *Source) measure(ctx context.Context, q query, in scope) (prom.Matrix, error) {
	matrix, err := s.read(ctx, q, in)
	if err != nil {
		return nil, err
	}
	invalid := map[string]int{}
	for _, series := range matrix {
		for _, point := range series.Values {
			if reason := whyInvalid(float64(point.Value)); reason != "" {
				invalid[reason]++
			}
		}
	}
	for reason, n := range invalid {
		s.dropped(q.metrics[0], reason, n)
	}
	if invalid["inf"] == 0 || q.apart {
		return matrix, nil
	}
	// An infinite duplicate may have hidden a good one. Filtering always would cost
	// the server more, and leave nothing to count.
	return s.read(ctx, q.finite(), in)
}

// minutes yields the usable values of a series, each with its index in the span.
func minutes(series *prom.SampleStream, span model.Span) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		const minute = 60_000
		from, n := span.From.UnixMilli(), span.Minutes()
		for _, point := range series.Values {
			i := int((int64(point.Timestamp)-from+minute/2)/minute) - 1
			if v := float64(point.Value); i >= 0 && i < n && whyInvalid(v) == "" && !yield(i, v) {
				return
			}
		}
	}
}

// timeline has a value for each minute of a span, or absent.
type timeline []float64

const absent = -1.0

func (t timeline) at(i int) float64 {
	if i < 0 || i >= len(t) {
		return absent
	}
	return t[i]
}

// within reports whether any minute from first to last has a value.
func (t timeline) within(first, last int) bool {
	for i := first; i <= last; i++ {
		if t.at(i) != absent {
			return true
		}
	}
	return false
}

// timelines merges the series that have the same key, by their maximum.
func timelines[K comparable](matrix prom.Matrix, span model.Span, keyOf func(*prom.SampleStream) (K, bool)) map[K]timeline {
	all := map[K]timeline{}
	for _, series := range matrix {
		key, ok := keyOf(series)
		if !ok {
			continue
		}
		if all[key] == nil {
			all[key] = slices.Repeat(timeline{absent}, span.Minutes())
		}
		line := all[key]
		for i, v := range minutes(series, span) {
			line[i] = max(line[i], v)
		}
	}
	return all
}
