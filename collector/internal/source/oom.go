package source

import (
	"context"
	"maps"
	"slices"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/internal/model"
)

// leadIn is the minutes read before a span, to tell a new kill from one that still shows.
const leadIn = 2

// Kill is an OOM kill that kube-state-metrics or cAdvisor showed, without its Lineage.
type Kill struct {
	model.OOMKill
	// Exact is false if At is only the minute in which the kill was first seen.
	Exact bool
}

// OOMKills reads the kills that first show within a span.
func (s *Source) OOMKills(ctx context.Context, span model.Span) ([]Kill, error) {
	kills, err := s.stateKills(ctx, s.eachMinute(span))
	if err != nil {
		return nil, err
	}
	others, err := s.eventKills(ctx, span)
	return append(kills, others...), err
}

// stateKills are the kills that kube-state-metrics shows.
func (s *Source) stateKills(ctx context.Context, in scope) ([]Kill, error) {
	in.From = in.From.Add(-leadIn * time.Minute)
	// A container shows its last kill in every minute for as long as its pod lives, so these have many points.
	read := func(ctx context.Context, q query, in scope) (prom.Matrix, error) {
		q.apart = in.To.Sub(in.From) >= apartFrom
		return s.read(ctx, q, in)
	}
	span, g := in.Span, newGroup(ctx, in, read)
	lastSeries, nowSeries := g.ask(lastKilled), g.ask(nowKilled)
	if err := g.Wait(); err != nil {
		return nil, err
	}
	last, now := timelines(*lastSeries, span, containerKey), timelines(*nowSeries, span, containerKey)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(last)), maps.Keys(now))
	if len(keys) == 0 {
		return nil, nil
	}
	slices.SortFunc(keys, compareKeys)
	keys = slices.Compact(keys)

	ownLabels := !renamed(*lastSeries, *nowSeries)
	g = newGroup(ctx, in.of(keys, ownLabels), read)
	endSeries, restartSeries := g.ask(lastEnded), g.ask(restarts)
	if err := g.Wait(); err != nil {
		return nil, err
	}
	ended, counts := timelines(*endSeries, span, containerKey), timelines(*restartSeries, span, containerKey)
	killsOf := func(key model.SeriesKey, limit timeline) []Kill {
		h := killHistory{key, span, last[key], now[key], ended[key], counts[key], limit}
		if h.last != nil {
			return h.restarted()
		}
		return h.final()
	}
	// Most have no new kill.
	if keys = slices.DeleteFunc(keys, func(key model.SeriesKey) bool { return killsOf(key, nil) == nil }); len(keys) == 0 {
		return nil, nil
	}
	limitSeries, err := s.read(ctx, memoryLimits, in.of(keys, ownLabels))
	if err != nil {
		return nil, err
	}
	limits := timelines(limitSeries, span, containerKey)
	var kills []Kill
	for _, key := range keys {
		kills = append(kills, killsOf(key, limits[key])...)
	}
	return kills, nil
}

// killHistory is what kube-state-metrics showed of one container.
type killHistory struct {
	key  model.SeriesKey
	span model.Span
	// last and now are present while the last or the current state is OOMKilled.
	last, now, ended, restarts, limit timeline
}

// restarted finds the kills of a container that is started again after each.
func (h killHistory) restarted() (kills []Kill) {
	wasKilled, wasEnded, wasRestarts := false, absent, absent
	for i := range h.span.Minutes() {
		killed, ended, restarts := h.last.at(i) != absent, h.ended.at(i), h.restarts.at(i)
		if !killed && restarts == absent && h.restarts != nil {
			// Nothing was scraped, which says nothing about the container.
			continue
		}
		switch {
		case !killed || i < leadIn:
		case ended > 0:
			if ended != wasEnded {
				kills = append(kills, h.kill(i, time.Unix(int64(ended), 0).UTC(), true))
			}
		case !wasKilled || wasRestarts != absent && restarts > wasRestarts:
			kills = append(kills, h.kill(i, h.span.Minute(i), false))
		}
		wasKilled, wasEnded, wasRestarts = killed, ended, restarts
	}
	return kills
}

// final finds the kill of a container that stays dead, as in a Job. It waits
// for one more minute, in which the state may become a restart's last state.
func (h killHistory) final() []Kill {
	first := slices.IndexFunc(h.now, func(v float64) bool { return v != absent })
	if first < leadIn-1 || h.now.at(first+1) == absent {
		return nil
	}
	return []Kill{h.kill(first, h.span.Minute(first), false)}
}

// kill takes the limit of the last reading before the kill, since it may have been raised in answer.
func (h killHistory) kill(seen int, at time.Time, exact bool) Kill {
	before := seen - 1
	if exact {
		before = min(before, int(at.Sub(h.span.From)/time.Minute)-1)
	}
	limit := h.limit.at(max(before, 0))
	if limit == absent && h.restarts.at(max(before, 0)) == absent {
		limit = h.limit.at(seen)
	}
	return Kill{model.OOMKill{SeriesKey: h.key, At: at, Limit: model.Bytes(max(limit, 0))}, exact}
}
