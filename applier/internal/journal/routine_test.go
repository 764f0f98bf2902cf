package journal

import (
	"log/slog"
	"testing"
	"time"

	"k8s.io/client-go/tools/record"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/tare-k8s/tare/internal/model"
)

func TestOnlyWhatIsRoutineIsLeftOutForADay(t *testing.T) {
	// Each action comes every 6 hours, so 5 times in a day and a moment.
	for _, c := range []struct {
		actionType   string
		outcome      model.Outcome
		code         model.Code
		events, rows int
	}{
		{"resize", model.OutcomeApplied, model.CodeOK, 2, 5},
		{"admission", model.OutcomeApplied, model.CodeOK, 2, 5},
		{"resize", model.OutcomeClamped, model.CodeBound, 0, 2},
		{"resize", model.OutcomeSkipped, model.CodeCanary, 0, 2},
		{"resize", model.OutcomeSkipped, model.CodeStalePlan, 0, 5},
		{"resize", model.OutcomeRefused, model.CodeNodeFull, 5, 5},
		{"heal", model.OutcomeApplied, model.CodeOOM, 5, 5},
		{"rollback", model.OutcomeApplied, model.CodeRolledBack, 5, 5},
	} {
		clock, events := clocktesting.NewFakeClock(time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)), record.NewFakeRecorder(20)
		j := New(&slowSink{}, events, clock, slog.New(slog.DiscardHandler), nil)
		for range 5 {
			for _, pod := range []string{"a", "b"} {
				j.Record(About(&model.Pod{Name: pod, UID: pod}, "app", c.actionType, c.outcome, model.Note{Code: c.code}))
			}
			clock.Step(6 * time.Hour)
		}
		if len(events.Events) != 2*c.events || len(j.backlog.waiting) != 2*c.rows {
			t.Errorf("%+v: two pods got %d Events and %d rows", c, len(events.Events), len(j.backlog.waiting))
		}
	}
}
