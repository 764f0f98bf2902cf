package store

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

func TestActionsAreCountedByMinute(t *testing.T) {
	s := migrated(t)
	resize := func(second int, code model.Code, reason string) model.Action {
		return model.Action{At: t0.Add(time.Duration(second) * time.Second), Type: "resize", Outcome: model.OutcomeApplied, Code: code, Reason: reason}
	}
	must(t, s.RecordActions(t.Context(), []model.Action{resize(0, "", ""), resize(59, "", ""), resize(5, model.CodeOOM, "killed")}))
	must(t, s.RecordActions(t.Context(), []model.Action{resize(30, "", "late"), resize(60, "", "")}))
	must(t, s.as("b").RecordActions(t.Context(), []model.Action{resize(1, "", "")}))
	expect(t, s, `SELECT cluster, minute::time, code, actions, latest::time, example FROM tare.action_counts ORDER BY 1, 2, 3`,
		"(a,00:00:00,oom,1,00:00:05,killed)", "(a,00:00:00,,3,00:00:59,late)", "(a,00:01:00,,1,00:01:00,)", "(b,00:00:00,,1,00:00:01,)")
}
