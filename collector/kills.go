package collector

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/collector/internal/source"
	"github.com/tare-k8s/tare/internal/model"
)

// liveKills are the OOM kills that the pods of now know of.
type liveKills struct {
	// all are those that the applier recorded, and those that only a status shows.
	all []model.OOMKill
	// recorded holds each container's kills, oldest first.
	recorded map[model.SeriesKey][]model.Kill
}

func newLiveKills(pods []model.Pod, statuses []model.OOMKill) liveKills {
	live := liveKills{recorded: map[model.SeriesKey][]model.Kill{}}
	for i := range pods {
		pod := &pods[i]
		for _, c := range slices.Concat(pod.Containers, pod.Init) {
			key := model.SeriesKey{Namespace: pod.Namespace, Pod: pod.Name, Container: c.Name}
			for _, k := range slices.SortedFunc(slices.Values(c.Incidents.Kills), func(a, b model.Kill) int { return a.At.Compare(b.At) }) {
				// Anyone who may edit the pod can write the annotation.
				if k.At.Unix() > 0 && k.Limit >= 0 {
					live.recorded[key] = append(live.recorded[key], k)
					live.all = append(live.all, model.OOMKill{SeriesKey: key, At: k.At.UTC(), Limit: k.Limit})
				}
			}
		}
	}
	for _, k := range statuses {
		if !slices.ContainsFunc(live.recorded[k.SeriesKey], func(r model.Kill) bool { return r.At.Equal(k.At) }) {
			live.all = append(live.all, live.corrected(k))
		}
	}
	return live
}

// corrected gives a kill the limit that the applier recorded. The applier raises a limit
// within seconds, and a kill seen with the raised one would double it a second time.
func (live liveKills) corrected(k model.OOMKill) model.OOMKill {
	for _, r := range live.recorded[k.SeriesKey] {
		if r.At.Equal(k.At) {
			k.Limit = r.Limit
			break
		}
		if r.At.After(k.At) {
			// The record keeps only the first and the last kill at one limit.
			k.Limit = min(k.Limit, r.Limit)
			break
		}
	}
	return k
}

func byContainer(kills []model.OOMKill) map[model.SeriesKey][]model.OOMKill {
	grouped := map[model.SeriesKey][]model.OOMKill{}
	for _, k := range kills {
		grouped[k.SeriesKey] = append(grouped[k.SeriesKey], k)
	}
	return grouped
}

// merge joins the kills of history with the live ones. Those wait for the
// last batch, because history knows the limit of the time and a status doesn't.
func (live liveKills) merge(history []source.Kill, last bool) []model.OOMKill {
	// A restart may follow its kill by the longest back-off, and then has to be scraped.
	const slack = 8 * time.Minute
	var kills []model.OOMKill
	known := byContainer(live.all)
	for _, h := range history {
		same := func(k model.OOMKill) bool {
			return !k.At.After(h.At) && h.At.Sub(k.At) <= slack
		}
		if h.Exact || !slices.ContainsFunc(known[h.SeriesKey], same) {
			kills = append(kills, live.corrected(h.OOMKill))
		}
	}
	if !last {
		return kills
	}
	fromHistory := byContainer(kills)
	for _, s := range live.all {
		if !slices.ContainsFunc(fromHistory[s.SeriesKey], func(k model.OOMKill) bool { return k.At.Equal(s.At) }) {
			kills = append(kills, s)
		}
	}
	return kills
}
