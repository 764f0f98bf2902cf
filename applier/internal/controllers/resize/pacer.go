package resize

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/canary"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// leastWait keeps pods that wait for a turn from spinning.
const leastWait = time.Second

// pacer hands out the turns for large shrinks, across all nodes.
type pacer struct {
	config *config.Canary

	mu      sync.Mutex
	limiter *rate.Limiter
	// canaries holds when each owner's canary began. Its pod says so too, but the cache may not show that yet.
	canaries map[live.Owner]time.Time
	// calls holds when each waiting node is to ask again, and lastCall is the latest of those.
	calls    map[string]time.Time
	lastCall time.Time
}

func newPacer(c *config.Canary) *pacer {
	// A tenth of a minute's steps may come at once.
	return &pacer{config: c, limiter: rate.NewLimiter(rate.Limit(c.PerMinute)/60, max(c.PerMinute/10, 1)), canaries: map[live.Owner]time.Time{}}
}

// turn is the answer to a pod that would take a step. Without a note it may, and cancel gives the turn back.
type turn struct {
	wait   model.Note
	until  time.Time
	cancel func()
}

func (p *pacer) ask(owner live.Owner, node string, first bool, now time.Time) turn {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.canaries, func(_ live.Owner, began time.Time) bool { return now.Sub(began) >= p.config.Soak })
	if began, busy := p.canaries[owner]; busy && first {
		return turn{wait: canary.Await, until: began.Add(p.config.Soak)}
	}
	reservation := p.limiter.ReserveN(now, 1)
	if delay := reservation.DelayFrom(now); delay > 0 {
		reservation.CancelAt(now)
		return turn{wait: guard.Skip(model.CodeRateLimited, "a large shrink waits for its turn in the cluster"), until: p.queue(node, now, delay)}
	}
	if first {
		p.canaries[owner] = now
	}
	return turn{cancel: func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if reservation.CancelAt(now); first {
			delete(p.canaries, owner)
		}
	}}
}

// queue calls the waiting nodes one turn apart. Were all to come back for each turn, the work would grow with the square of their number.
func (p *pacer) queue(node string, now time.Time, delay time.Duration) time.Time {
	if !p.lastCall.After(now) {
		p.calls, p.lastCall = map[string]time.Time{}, time.Time{}
	}
	if !p.calls[node].After(now) {
		p.lastCall = p.lastCall.Add(time.Minute / time.Duration(p.config.PerMinute))
		if soonest := now.Add(max(delay, leastWait)); p.lastCall.Before(soonest) {
			p.lastCall = soonest
		}
		p.calls[node] = p.lastCall
	}
	return p.calls[node]
}
