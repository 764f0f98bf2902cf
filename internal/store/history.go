package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/model"
)

// HistoryQuery chooses the samples that ReadHistory reads.
type HistoryQuery struct {
	// At is the end, unless the watermark is earlier.
	At time.Time
	// Length reaches back from the end, and then to the start of that hour, as a backfill does.
	Length time.Duration
	// Namespaces is empty for all.
	Namespaces []string
}

// HistorySink takes the latest inventory, and then the samples in any order.
type HistorySink interface {
	WriteInventory(ctx context.Context, inventory model.Inventory) error
	// Add takes a series whose first minute begins at from. It may keep none of it.
	Add(series *model.Series, from time.Time)
}

// ReadHistory streams every stored minute of a stretch of time, from one transaction.
func (s *Store) ReadHistory(ctx context.Context, q HistoryQuery, sink HistorySink) error {
	return s.explain("read the history of cluster "+s.cluster, pgx.BeginTxFunc(ctx, s.pool, consistentRead, func(tx pgx.Tx) error {
		r := reading{store: s, tx: tx}
		watermark, _, err := r.begin(ctx)
		if err != nil {
			return err
		}
		if err := sink.WriteInventory(ctx, r.Inventory); err != nil {
			return err
		}
		r.Recent = model.RecentSpan(watermark, q.At)
		if err := r.series(ctx); err != nil {
			return err
		}
		maps.DeleteFunc(r.places, func(_ int32, place int) bool {
			return len(q.Namespaces) > 0 && !slices.Contains(q.Namespaces, r.Series[place].Namespace)
		})
		return r.stream(ctx, model.Span{From: r.Recent.To.Add(-q.Length).Truncate(time.Hour), To: r.Recent.To}, sink)
	}))
}

// stream gives the sink the samples of the series in places, over a span that begins on the hour.
func (r *reading) stream(ctx context.Context, span model.Span, sink HistorySink) error {
	var series model.Series
	add := func(id int32, from time.Time, samples []model.Sample) {
		if place, ok := r.places[id]; ok && !from.Before(span.From) && from.Before(span.To) {
			series = r.Series[place]
			series.Samples = samples[:min(len(samples), model.Span{From: from, To: span.To}.Minutes())]
			sink.Add(&series, from)
		}
	}
	ids := slices.AppendSeq([]int32{}, maps.Keys(r.places)) // Nil would read every series.
	err := forEachHour(ctx, r.tx, r.cluster, span.From, span.To, ids, func(id int32, start time.Time, h *model.Hour) { add(id, start, h[:]) })
	if err != nil {
		return err
	}
	var samples []model.Sample
	return forEachMinute(ctx, r.tx, r.cluster, func(id int32, minute time.Time, sample model.Sample) {
		samples = append(samples[:0], sample)
		add(id, minute.Add(-time.Minute), samples)
	})
}
