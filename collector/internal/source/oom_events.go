package source

import (
	"context"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// eventKills are the kills that only cAdvisor's counter shows: that of a child process, say, or any
// without kube-state-metrics. They are read some minutes late, so that it has had time to show the same kill.
func (s *Source) eventKills(ctx context.Context, span model.Span) ([]Kill, error) {
	wait := lookback + s.scrape
	// Two jobs may see one kill a scrape apart.
	lead := s.scrape + time.Minute
	late := model.Span{From: span.From.Add(-wait - lead), To: span.To.Add(-wait)}
	counted, err := s.read(ctx, anyOOMEvent, s.over(late))
	keys := containerKeys(counted)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	rises, err := s.read(ctx, newOOMEvents, s.eachMinute(late).of(keys, !renamed(counted)))
	if keys = containerKeys(rises); err != nil || len(keys) == 0 {
		return nil, err
	}

	g := s.group(ctx, s.eachMinute(late).of(keys, false))
	cgroupSeries, specSeries := g.ask(cgroupLimits), g.ask(memoryLimits)
	if err := g.Wait(); err != nil {
		return nil, err
	}
	shown, err := s.stateKills(ctx, s.eachMinute(model.Span{From: late.From.Add(-wait), To: span.To}).of(keys, false))
	if err != nil {
		return nil, err
	}
	events := timelines(rises, late, containerKey)
	inForce, specified := timelines(*cgroupSeries, late, containerKey), timelines(*specSeries, late, containerKey)

	var kills []Kill
	leadMinutes := int(lead / time.Minute)
	for _, key := range keys {
		for i := leadMinutes; i < late.Minutes(); i++ {
			at := late.Minute(i)
			same := func(k Kill) bool { return k.SeriesKey == key && k.At.Sub(at).Abs() <= wait }
			if events[key].at(i) == absent || events[key].within(i-leadMinutes+1, i-1) || slices.ContainsFunc(shown, same) {
				continue
			}
			// The limit may have been raised in answer, so the reading before the kill comes first.
			limit := firstPresent(inForce[key].at(i-1), specified[key].at(i-1), inForce[key].at(i), specified[key].at(i))
			kills = append(kills, Kill{OOMKill: model.OOMKill{SeriesKey: key, At: at, Limit: model.Bytes(limit)}})
		}
	}
	return kills, nil
}

// firstPresent is 0 if all are absent.
func firstPresent(values ...float64) float64 {
	for _, v := range values {
		if v != absent {
			return v
		}
	}
	return 0
}
