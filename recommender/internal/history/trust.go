package history

import (
	"fmt"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

const (
	// leastLife is how long some pod must have run. The CPU rate of a briefer
	// one is spread over the rate's window, and understates it many times.
	leastLife = 5 * time.Minute
	// limitCoveragePercent is the share of the limit's history that must be observed.
	limitCoveragePercent = 80
	// limitSlack forgives the minutes that a CPU rate and the settle delay take off a history.
	limitSlack = 10 * time.Minute
)

// insufficient says why a group's history can't justify a shrink, or is zero. recent is its replicas with recent samples.
func (h *History) insufficient(g *group, recent []*replica) model.Note {
	needed := time.Duration(h.config.MinSamples) * time.Minute
	life := min(leastLife, needed)
	switch observed := g.all.observed(); {
	case observed < needed:
		return guard.Skip(model.CodeTooLittleData, "too little data: %s of samples, and %s are needed", brief(observed), brief(needed))
	case !slices.ContainsFunc(g.replicas, func(rep *replica) bool { return rep.life.length() >= life }):
		return guard.Skip(model.CodeTooLittleData, "too little data: no pod has run for %s", brief(life))
	case h.at.Sub(h.recent.To) > h.config.StaleAfter:
		return guard.Skip(model.CodeStale, "stale data: nothing collected since %s", h.recent.To.UTC().Format(time.RFC3339))
	case !slices.ContainsFunc(recent, func(rep *replica) bool { return rep.recent.fresh }) && !h.resting(g):
		return guard.Skip(model.CodeStale, "stale data: no sample in the last %s", brief(h.config.StaleAfter))
	case !h.longEnough(g, g.all):
		return guard.Skip(model.CodeShortHistory, "short history: nothing shrinks before %s of it", brief(h.config.MinHistory))
	}
	return model.Note{}
}

// stale says why a running pod's own samples can't justify a shrink, or is zero.
func (h *History) stale(pod *model.Pod, rep *replica) model.Note {
	switch {
	case h.at.Sub(pod.Created) > h.config.StaleAfter && !rep.recent.fresh:
		return guard.Skip(model.CodeStale, "stale data: the pod has no sample in the last %s", brief(h.config.StaleAfter))
	// After a gap, the first CPU rates are spread over a window that is mostly empty, and a few minutes say little
	// about the last hour. The time before a pod's first sample is no gap.
	case rep.life.from < rep.recent.gapBegan:
		return guard.Skip(model.CodeStale, "stale data: the pod's samples have been back for less than %s, after a gap", brief(h.config.StaleAfter))
	}
	return model.Note{}
}

// longEnough reports whether a record may justify a shrink. A service must have
// been observed, or asleep, for the whole time; a job need only have runs that far apart.
func (h *History) longEnough(g *group, rec *record) bool {
	if g.batch {
		return rec.seen.length() >= h.config.MinHistory
	}
	return h.accountsFor(g, rec, h.config.MinHistory)
}

// coversLimit reports whether a record may justify adding or lowering a memory limit.
func (h *History) coversLimit(g *group, rec *record) bool {
	needed := h.config.LimitHistory
	age := h.at.Sub(time.Unix(rec.seen.from, 0))
	if g.batch {
		// Seven daily runs span six days.
		return age >= needed-needed/days
	}
	return age >= needed-min(limitSlack, needed/days) && h.accountsFor(g, rec, needed*limitCoveragePercent/100)
}

// ObservedSince reports whether the usage reaches the given length past a time,
// with the samples that any size needs. For a job, a few runs give those.
func (h *History) ObservedSince(key Key, since time.Time, needed time.Duration) bool {
	g := h.groups[key]
	if g == nil || h.recent.To.Sub(since) < needed {
		return false
	}
	ago := h.calendar.ago(since)
	blocks := slices.Clone(g.all.blocks[:min(max(ago+1, 0), len(g.all.blocks))])
	if ago >= 0 && ago < len(blocks) {
		blocks[ago] &^= 1<<(since.Sub(since.Truncate(time.Hour))/(blockMinutes*time.Minute)) - 1
	}
	return length(blocks...) >= min(needed, time.Duration(h.config.MinSamples)*time.Minute)
}

func brief(d time.Duration) string {
	if d >= time.Hour && d%time.Hour == 0 {
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d min", d/time.Minute)
}
