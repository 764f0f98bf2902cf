package report

import (
	"regexp"
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

func TestRevertedSaysWhatARestartGivesBack(t *testing.T) {
	got := Reverted([]model.Action{
		{Type: "placement", Outcome: model.OutcomeSkipped, Code: model.CodeNeedsRestart, Pod: "placed"},
		{Type: "revert", Outcome: model.OutcomeSkipped, Code: model.CodeNeedsRestart, Pod: "sized"},
	}, false)
	if !regexp.MustCompile(`size \(1\):\n  /sized .*\n\n.*node affinity and scheduler \(1\):\n  /placed `).MatchString(got) {
		t.Error(got)
	}
}
