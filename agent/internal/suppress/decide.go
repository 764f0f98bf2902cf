package suppress

import (
	"cmp"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// load is the node's CPU over one interval.
type load struct{ busy, capacity model.Millicores }

func (l load) percent(p int) model.Millicores { return l.capacity * model.Millicores(p) / 100 }

// trigger is whether the node is busy enough to suppress. Pods that want more than their budget
// keep the node at the high threshold, so suppressing them never by itself brings on their release.
type trigger struct {
	on bool
	// lastBusy is the last time that the node was not below the low threshold.
	lastBusy time.Time
}

func (t trigger) next(c config.Suppression, l load, now time.Time) trigger {
	if l.busy > l.percent(c.HighPercent) || t.on && l.busy >= l.percent(c.LowPercent) {
		return trigger{on: true, lastBusy: now}
	}
	t.on = t.on && now.Sub(t.lastBusy) < c.ReleaseAfter
	return t
}

// share divides what everything else leaves below the high threshold among cgroups that used so much.
// Each may grow by half, as far as an equal share goes, so that an idle one doesn't waste a busy one's part.
func share(c config.Suppression, l load, used []model.Millicores) []model.Millicores {
	left, least := l.percent(c.HighPercent)-l.busy, model.Millicores(c.MinMillicores)
	order := make([]int, len(used))
	for i, u := range used {
		order[i] = i
		left += u
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(used[a], used[b]) })
	limits := make([]model.Millicores, len(used))
	for rank, i := range order {
		limits[i] = max(least, min(used[i]*3/2, left/model.Millicores(len(used)-rank)))
		left -= limits[i]
	}
	for i := range limits {
		limits[i] += max(left, 0) / model.Millicores(len(used))
	}
	return limits
}
