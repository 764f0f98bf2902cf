package memstore

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// The rules shared with the database are tested on both, in package store.

func TestOnlyTheLastHoursOfSamplesAreKept(t *testing.T) {
	s, start := New(), time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	span := model.Span{From: start, To: start.Add(24*time.Hour + 30*time.Minute)}
	if err := s.Write(t.Context(), model.Batch{Span: span, Series: []model.Series{{Samples: make([]model.Sample, span.Minutes())}}}); err != nil {
		t.Fatal(err)
	}
	if len(s.samples) != 3 || len(s.summaries) != 24 {
		t.Errorf("%d hours of samples and %d of summaries; want 3 and 24", len(s.samples), len(s.summaries))
	}
	for ago, readable := range map[time.Duration]bool{time.Hour: true, time.Hour + time.Minute: false} {
		err := s.Read(t.Context(), start, span.To.Add(-ago), func(model.Snapshot) error { return nil })
		if (err == nil) != readable {
			t.Errorf("Read %v before the watermark: %v", ago, err)
		}
	}
}

func TestAnOlderInventoryDoesNotReplaceANewer(t *testing.T) {
	s, newer := New(), time.Unix(120, 0)
	for _, at := range []time.Time{time.Unix(0, 0), newer, time.Unix(60, 0)} {
		if err := s.WriteInventory(t.Context(), model.Inventory{At: at}); err != nil {
			t.Fatal(err)
		}
	}
	if !s.inventory.At.Equal(newer) {
		t.Errorf("kept the inventory of %v", s.inventory.At)
	}
}
