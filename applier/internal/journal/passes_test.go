package journal

import (
	"log/slog"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/tare-k8s/tare/internal/model"
)

func TestALastingCauseIsReportedOnceAndAWaitOutlivesItsCause(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC))
	j := New(&slowSink{}, nil, clock, slog.New(slog.DiscardHandler), nil)
	applied := model.Action{Outcome: model.OutcomeApplied}
	nodeFull := model.Action{Outcome: model.OutcomeRefused, Code: model.CodeNodeFull}
	quota := model.Action{Outcome: model.OutcomeRefused, Code: model.CodeQuota}
	// The passes are a minute apart.
	for _, c := range []struct {
		what    string
		actions []model.Action
		fresh   int
		waits   bool
		seconds float64
	}{
		{"changes are all reported", []model.Action{applied, applied}, 2, false, 0},
		{"a refusal, twice", []model.Action{nodeFull, nodeFull}, 1, true, 0},
		{"it lasts", []model.Action{nodeFull, applied}, 1, true, 60},
		{"its cause changes", []model.Action{quota}, 1, true, 120},
		{"it ends", nil, 0, false, 0},
		{"it returns", []model.Action{quota}, 1, true, 0},
	} {
		clock.Step(time.Minute)
		fresh, waits := j.Unreported(Pass{Loop: "resize"}, c.actions)
		if seconds := j.longestWait(); len(fresh) != c.fresh || waits != c.waits || seconds != c.seconds {
			t.Errorf("%s: %d reported, waits %t for %v s; want %d, %t and %v", c.what, len(fresh), waits, seconds, c.fresh, c.waits, c.seconds)
		}
	}
}
