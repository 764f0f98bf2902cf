package resize

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
)

// leastWait keeps pods that wait for a turn from spinning.
const leastWait = time.Second

// pacer hands out the turns for large shrinks, across all nodes.
type pacer struct {
	config *config.Canary

	mu      sync.Mutex
	limiter *rate.Limiter
	// canaries holds when each family's canary began. Its pod says so too, but the cache may not show that yet.
	canaries map[types.UID]time.Time
}

func newPacer(c *config.Canary) *pacer {
	// A tenth of a minute's steps may come at once.
	return &pacer{config: c, limiter: rate.NewLimiter(rate.Limit(c.PerMinute)/60, max(c.PerMinute/10, 1)), canaries: map[types.UID]time.Time{}}
}

// turn is the answer to a pod that would take a step. Without a note it may, and cancel gives the turn back.
type turn struct {
	wait   model.Note
	until  time.Time
	cancel func()
}

var awaitCanary = guard.Skip(model.CodeCanary, "a large shrink waits until one replica has run well at the new size")

func (p *pacer) ask(family types.UID, canary bool, now time.Time) turn {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.canaries, func(_ types.UID, began time.Time) bool { return now.Sub(began) >= p.config.Soak })
	if began, busy := p.canaries[family]; busy && canary {
		return turn{wait: awaitCanary, until: began.Add(p.config.Soak)}
	}
	reservation := p.limiter.ReserveN(now, 1)
	if delay := reservation.DelayFrom(now); delay > 0 {
		reservation.CancelAt(now)
		return turn{wait: guard.Skip(model.CodeRateLimited, "a large shrink waits for its turn in the cluster"), until: now.Add(max(delay, leastWait))}
	}
	if canary {
		p.canaries[family] = now
	}
	return turn{cancel: func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if reservation.CancelAt(now); canary {
			delete(p.canaries, family)
		}
	}}
}
