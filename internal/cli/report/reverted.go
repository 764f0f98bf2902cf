package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/tare-k8s/tare/internal/cli/words"
	"github.com/tare-k8s/tare/internal/model"
)

// Reverted sorts the actions of a revert into what is done, and what is left for the user.
func Reverted(actions []model.Action, dryRun bool) string {
	if len(actions) == 0 {
		return "Nothing that Tare changed was found.\n"
	}
	done := "Put back"
	if dryRun {
		done = "Would be put back"
	}
	const restart, room, failed = "Needs a restart, which gives the pod its declared size", "Needs more room", "Failed"
	const reschedule = "Needs a restart, which gives the pod its declared node affinity and scheduler"
	const unconfirmed = "Asked for, but not confirmed: run this again later"
	const kept = "Left as it is for now: run this again later"
	lines := map[string][]string{}
	for i := range actions {
		a, title := &actions[i], failed
		switch {
		case a.Outcome == model.OutcomeApplied:
			title = done
		case a.Code == model.CodeNeedsRestart && a.Type == "placement":
			title = reschedule
		case a.Code == model.CodeNeedsRestart, a.Code == model.CodeInfeasible, a.Code == model.CodeNodeSize:
			title = restart
		case a.Code == model.CodeNeedsRoom, a.Code == model.CodeQuota:
			title = room
		case a.Code == model.CodeUnconfirmed:
			title = unconfirmed
		case a.Code == model.CodeHPAKept:
			title = kept
		}
		name := cmp.Or(a.Workload.Namespace, "cluster")
		if a.Pod != "" {
			name = a.Workload.Namespace + "/" + a.Pod
		} else if a.Node != "" {
			name = "node " + a.Node
		}
		lines[title] = append(lines[title], fmt.Sprintf("  %s  %s\n", name, words.Printable(a.Describe(), unicode.ReplacementChar)))
	}
	var sections []string
	for _, title := range []string{done, restart, reschedule, room, unconfirmed, kept, failed} {
		if len(lines[title]) > 0 {
			sections = append(sections, fmt.Sprintf("%s (%d):\n%s", title, len(lines[title]), strings.Join(lines[title], "")))
		}
	}
	return strings.Join(sections, "\n")
}
