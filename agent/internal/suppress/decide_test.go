package suppress

import (
	"slices"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

type millis = []model.Millicores

func TestShare(t *testing.T) {
	for name, c := range map[string]struct {
		others     model.Millicores
		used, want millis
	}{
		"no pods":                    {9000, nil, nil},
		"alone on the node":          {0, millis{10000}, millis{8000}},
		"nothing is left":            {9000, millis{500, 500}, millis{50, 50}},
		"equal shares when all want": {4000, millis{4000, 2000}, millis{2000, 2000}},
		"an idle pod gives way":      {4000, millis{5000, 0, 100}, millis{3800, 50, 150}},
		"the rest is spread":         {2000, millis{2000, 0}, millis{4475, 1525}},
	} {
		l := load{busy: c.others, capacity: 10000}
		for _, u := range c.used {
			l.busy += u
		}
		if got := share(config.Default().Agent.Suppression, l, c.used); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// The kernel gives the low pod half of a saturated node, or its quota if that is less.
func TestSuppressionSettlesAndStays(t *testing.T) {
	const capacity = 10000
	c := config.Default().Agent.Suppression
	for wanted, want := range map[model.Millicores]model.Millicores{0: 8000, 3000: 5000, 7000: 1000, capacity: 50} {
		var state trigger
		limit := model.Millicores(capacity)
		for i := range 200 {
			low := min(limit, max(capacity/2, capacity-wanted))
			l := load{busy: min(low+wanted, capacity), capacity: capacity}
			state = state.next(c, l, time.Unix(0, 0).Add(time.Duration(i)*c.Interval))
			if limit = share(c, l, millis{low})[0]; !state.on || i >= 2 && limit != want {
				t.Fatalf("beside a demand of %d, step %d has a limit of %d and %+v; want %d", wanted, i, limit, state, want)
			}
		}
	}
}

func TestANodeMustCrossTheHighThreshold(t *testing.T) {
	for busy, want := range map[model.Millicores]bool{700: false, 800: false, 801: true} {
		if got := (trigger{}).next(config.Default().Agent.Suppression, load{busy, 1000}, time.Unix(0, 0)); got.on != want {
			t.Errorf("at %d of 1000, got %+v", busy, got)
		}
	}
}
