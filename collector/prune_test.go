package collector_test

import (
	"context"
	"slices"
	"testing"
	"time"
)

// pruner notes each call, with the time to keep.
type pruner struct{ calls []string }

func (p *pruner) Retain(_ context.Context, keep time.Duration) error {
	p.calls = append(p.calls, "retain "+keep.String())
	return nil
}

func (p *pruner) Prune(_ context.Context, keep time.Duration) error {
	p.calls = append(p.calls, "prune "+keep.String())
	return nil
}

func TestOldRowsArePrunedOnceAnHour(t *testing.T) {
	url := prometheus(t, scrapes{ago(time.Hour), end.Add(2 * time.Hour), time.Minute}.pod("pod=web", "")).URL
	r, p := newRig(url), &pruner{}
	r.Pruner, r.Retention = p, 48*time.Hour
	passes := r.run(t)
	for _, c := range []struct {
		after  time.Duration
		prunes int
	}{{59 * time.Minute, 1}, {time.Minute, 1}, {time.Minute, 2}, {0, 2}} {
		<-passes
		r.idle()
		equal(t, "calls", p.calls, slices.Repeat([]string{"prune 48h0m0s"}, c.prunes))
		r.clock.Step(c.after)
	}

	single, p := newRig(url), &pruner{}
	single.Pruner, single.Retention, single.RetentionGiven = p, 48*time.Hour, true
	single.once(t)
	equal(t, "calls of one pass, with a retention that was given", p.calls, []string{"retain 48h0m0s", "prune 48h0m0s"})
}
