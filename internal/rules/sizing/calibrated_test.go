package sizing

import (
	"slices"
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

// three has bases of 1 core, spikes of 2, 1 and 1, and a scale of 1 core. With a multiplier of 1 it needs 4 cores, and aims for 4.2.
func three(current ...model.Millicores) []Demand {
	demands := []Demand{cpu(1000, 3000), cpu(1000, 2000), cpu(1000, 2000), Pinned(7_000_000)}
	for i, c := range current {
		d := &demands[i]
		d.Pooled, d.Current, d.Latest, d.Max = true, c.Amount(), d.Base, mostPeaks*d.Peak
	}
	demands[0].Swing = model.Swing{Week: 300_000, SameHour: 200_000, LastHour: 150_000}
	demands[1].Swing = model.Swing{Week: 400_000}
	return demands
}

func TestCalibratedMovesOnlyWhatItMust(t *testing.T) {
	for name, c := range map[string]struct {
		current    []model.Millicores
		multiplier float64
		want       []model.Millicores
	}{
		"from nothing, by spikes":            {[]model.Millicores{0, 0, 0}, 1, []model.Millicores{1600, 1300, 1300}},
		"from far too much, the same":        {[]model.Millicores{4000, 4000, 4000}, 1, []model.Millicores{1600, 1300, 1300}},
		"a total that is enough stays":       {[]model.Millicores{1000, 2000, 1100}, 1, []model.Millicores{1000, 2000, 1100}},
		"but no request under its base":      {[]model.Millicores{1400, 1500, 900}, 1, []model.Millicores{1400, 1500, 1300}},
		"short: the furthest below is moved": {[]model.Millicores{1100, 1600, 1200}, 1, []model.Millicores{1600, 1600, 1200}},
		"over: the furthest above is moved":  {[]model.Millicores{1500, 2000, 1350}, 1, []model.Millicores{1500, 1300, 1350}},
		"never under the bases":              {[]model.Millicores{0, 0, 0}, -3, []model.Millicores{1075, 1038, 1038}},
		"never over twice the peak":          {[]model.Millicores{0, 0, 0}, 100, []model.Millicores{6000, 4000, 4000}},
	} {
		var got []model.Millicores
		for _, request := range Calibrated(model.CPU, three(c.current...), c.multiplier).Requests {
			got = append(got, request.Millicores())
		}
		if !slices.Equal(got, append(c.want, 7000)) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
