package resize

import (
	"testing"
	"time"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/internal/config"
)

func TestWaitingNodesAreCalledOneTurnApart(t *testing.T) {
	const turn = 10 * time.Second
	p := newPacer(&config.Canary{PerMinute: 6})
	// A call of 0 is a granted step.
	for i, c := range []struct {
		node     string
		at, call time.Duration
	}{
		{"a", 0, 0},
		{"a", 0, turn},
		{"b", 0, 2 * turn},
		{"a", 0, turn},
		{"a", turn, 0},
		{"a", turn, 3 * turn},
		{"b", 2 * turn, 0},
		{"a", 3 * turn, 0},
		{"c", 3 * turn, 4 * turn},
	} {
		got := p.ask(live.Owner{}, c.node, false, noon.Add(c.at))
		if granted := got.cancel != nil; granted != (c.call == 0) || !granted && got.until.Sub(noon).Round(time.Millisecond) != c.call {
			t.Errorf("ask %d: granted %t, until %s; want a call after %s", i, granted, got.until, c.call)
		}
	}
}
