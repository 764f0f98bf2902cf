package journal

import (
	"context"
	"log/slog"
	"strconv"
	"testing"

	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/internal/model"
)

// slowSink runs out of time after so many actions in one flush.
type slowSink struct {
	allowance int
	stored    []model.Action
}

func (s *slowSink) RecordActions(_ context.Context, actions []model.Action) error {
	if s.allowance -= len(actions); s.allowance < 0 {
		return context.DeadlineExceeded
	}
	s.stored = append(s.stored, actions...)
	return nil
}

func TestASlowDatabaseGetsABacklogInTheEnd(t *testing.T) {
	const backlog, flushes = 20_000, 4
	sink := &slowSink{}
	j := New(sink, nil, clock.RealClock{}, slog.New(slog.DiscardHandler), nil)
	for i := range backlog {
		j.Record(model.Action{Outcome: model.OutcomeSkipped, Pod: strconv.Itoa(i)})
	}
	for range flushes {
		sink.allowance = backlog / (flushes - 1)
		_ = j.backlog.flush(t.Context()) // All but the last run out of time.
	}
	if len(sink.stored) != backlog {
		t.Fatalf("%d of %d actions were stored", len(sink.stored), backlog)
	}
	for i, action := range sink.stored {
		if action.Pod != strconv.Itoa(i) {
			t.Fatalf("action %d is that of pod %s", i, action.Pod)
		}
	}
}
