package decide

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

func TestAPodKeepsItsSizeForAWhileAfterAGap(t *testing.T) {
	const minute = time.Minute
	steady := flat(100, gi)
	for name, c := range map[string]struct {
		usage usage
		held  bool
	}{
		"back for a minute after an hour": {steady.during(61*minute, minute, none), true},
		"back for 14 minutes":             {steady.during(20*minute, 14*minute, none), true},
		"back for 15 minutes":             {steady.during(75*minute, 15*minute, none), false},
		"5 minutes missed":                {steady.during(7*minute, 2*minute, none), false},
		"a new pod":                       {steady.since(10 * minute), false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.pod("web", steady)
			p := w.pod("web", c.usage)
			d := w.decide(t)
			equal(t, "stale", d.plan(p).Containers[0].Notes.Status() == model.CodeStale, c.held)
			equal(t, "unchanged", d.target(p) == p.Containers[0].Current, c.held)
		})
	}
}
