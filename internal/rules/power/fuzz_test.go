package power

import (
	"math"
	"testing"
)

// Whatever is accepted has usable numbers, and is found by its own name.
func FuzzCatalog(f *testing.F) {
	f.Add("cpus:\n  EPYC 9654: {aliases: [AMD EPYC 9654 96-Core], minWatts: 100, maxWatts: 360, density: 355}\n---\ngpus: {H100: {maxWatts: 700}}")
	f.Add("gpus: {a: &e {maxWatts: 1, minWatts: .nan}, b: *e, c: }")
	f.Fuzz(func(t *testing.T, content string) {
		c := &Catalog{cpus: models{}, gpus: models{}}
		if c.read([]byte(content)) != nil {
			return
		}
		for _, known := range []models{c.cpus, c.gpus} {
			for _, e := range known {
				if usable := 0 <= e.MinWatts && e.MinWatts <= e.MaxWatts && e.MaxWatts > 0 && e.Density > 0; !usable || math.IsInf(max(e.MaxWatts, e.Density), 0) {
					t.Errorf("accepted %+v", e)
				}
				if _, found := known.find(e.Key); !found {
					t.Errorf("%q is not found", e.Key)
				}
			}
		}
	})
}
