package guard

import (
	"slices"
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

func TestDeadBand(t *testing.T) {
	amounts := func(millicores ...model.Millicores) (out []model.Size) {
		for _, m := range millicores {
			out = append(out, model.Size{Requests: model.Resources{CPU: m}})
		}
		return out
	}
	for name, c := range map[string]struct{ current, target, want []model.Size }{
		"a small shrink is noise":          {amounts(1000, 50), amounts(901, 41), amounts(1000, 50)},
		"a tenth is not":                   {amounts(1000, 50), amounts(900, 40), amounts(900, 40)},
		"a first request is not":           {amounts(0), amounts(5), amounts(5)},
		"noise that cancels out":           {amounts(1000, 1000), amounts(950, 1050), amounts(1000, 1000)},
		"the node stays at its plan":       {amounts(1000, 1000, 1000), amounts(960, 1020, 1050), amounts(1000, 1000, 1050)},
		"also beside a change that counts": {amounts(1000, 1000), amounts(500, 1001), amounts(500, 1001)},
	} {
		if got := DeadBand(c.current, c.target); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
