package decide

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// remarks says what stands between a row and a saving, and only the owner can change.
func remarks(row *model.Recommendation, static *guard.Proposal) (notes model.Notes) {
	if row.Burstable != (model.Resources{}) {
		notes = append(notes, guard.Clamp(model.CodeGuaranteed, "with %s=false it would request %s of CPU and %s of memory, under the same limits",
			model.KeyKeepGuaranteed, row.Burstable.CPU, row.Burstable.Memory))
	}
	for _, r := range model.AllResources {
		var running model.Amount
		for _, size := range static.Sizes() {
			running += size.Requests.Get(r)
		}
		if reserved := static.Pod.Total(static.Sizes()).Requests.Get(r); reserved > running && !row.Excluded[r] {
			largest := slices.MaxFunc(static.Pod.Init, func(a, b model.Container) int {
				return int(a.Current.Requests.Get(r) - b.Current.Requests.Get(r))
			})
			notes = append(notes, guard.Clamp(model.CodeInitContainer, "the init container %s keeps the pod at %s of %s, until its own request is lowered",
				largest.Name, r.Format(reserved), r))
		}
	}
	return notes
}

// reason also has what stopped the static size alone, and the start-up where the row's request leaves that out.
func reason(row *model.Recommendation) string {
	notes := slices.Clone(row.Notes)
	for _, note := range row.StaticNotes {
		if note.Skip {
			notes = notes.With(note)
		}
	}
	if row.StartupRequest > row.Admission.Requests.CPU {
		notes = append(notes, guard.Clamp(model.CodeStartupCPU, "a new pod requests %s of CPU until it has started", row.StartupRequest))
	}
	return notes.Reason()
}
