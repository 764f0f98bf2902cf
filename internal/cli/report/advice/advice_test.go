package advice

import (
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

func TestFor(t *testing.T) {
	size := func(cpu, cpuLimit model.Millicores, memory, memoryLimit model.Bytes) model.Size {
		return model.Size{Requests: model.Resources{CPU: cpu, Memory: memory}, Limits: model.Resources{CPU: cpuLimit, Memory: memoryLimit}}
	}
	declared := size(1000, 2000, 1000, 2000)
	for name, c := range map[string]struct {
		change func(*model.Recommendation)
		want   model.Size
		held   model.PerResource[bool]
	}{
		"the week's requests, not the hour's": {func(*model.Recommendation) {}, size(300, 0, 400, 800), model.PerResource[bool]{}},
		"no limit is below its request": {
			func(r *model.Recommendation) { r.Admission = size(100, 200, 200, 300) }, size(300, 300, 400, 400), model.PerResource[bool]{},
		},
		"Guaranteed stays so": {
			func(r *model.Recommendation) { r.StaticNotes = model.Notes{{Code: model.CodeGuaranteed}} }, size(300, 300, 400, 400), model.PerResource[bool]{},
		},
		"a held resource stays as declared": {
			func(r *model.Recommendation) { r.Excluded[model.CPU] = true }, size(1000, 2000, 400, 800), model.PerResource[bool]{model.CPU: true},
		},
		"a size that no LimitRange takes keeps its limit too": {
			func(r *model.Recommendation) {
				r.Static.Memory, r.StaticNotes = 1000, model.Notes{{Code: model.CodeLimitRange, Skip: true}}
			}, size(300, 0, 1000, 2000), model.PerResource[bool]{model.Memory: true},
		},
		"a short history holds what it doesn't raise": {
			func(r *model.Recommendation) {
				r.Insufficient, r.Admission, r.Static = model.Note{Code: model.CodeShortHistory}, declared, model.Resources{CPU: 1500, Memory: 1000}
			}, size(1500, 2000, 1000, 2000), model.PerResource[bool]{model.Memory: true},
		},
	} {
		rec := model.Recommendation{Declared: declared, Admission: size(100, 0, 200, 800), Static: model.Resources{CPU: 300, Memory: 400}}
		c.change(&rec)
		if got := For(&rec); got.Size != c.want || got.Excluded != c.held {
			t.Errorf("%s: got %+v, want %+v held %v", name, got, c.want, c.held)
		}
	}
}
