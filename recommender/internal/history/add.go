package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// addEvents adds what a snapshot knows of the replicas besides their usage.
func (h *History) addEvents(snapshot *model.Snapshot) {
	h.addPods(snapshot.Inventory.Pods)
	h.addKills(snapshot.OOMKills)
	for _, span := range snapshot.Quiet {
		for start := span.From.Truncate(time.Hour); start.Before(span.To); start = start.Add(time.Hour) {
			h.collected.add(h.calendar.ago(start), blocksOf(span.Mask(start)))
		}
	}
	for _, start := range snapshot.Startups {
		if rep := h.replicas[start.SeriesKey]; rep != nil {
			if rep.group.startupCPU = max(rep.group.startupCPU, start.CPU); rep.group.scaled {
				rep.group.startups = append(rep.group.startups, start.CPU)
			}
		}
	}
	for _, use := range snapshot.LimitUse {
		if rep := h.replicas[use.SeriesKey]; rep != nil {
			most := &rep.group.limitUse
			most.Unreclaimable, most.Throttled = max(most.Unreclaimable, use.Unreclaimable), max(most.Throttled, use.Throttled)
		}
	}
}

func (h *History) addPods(pods []model.Pod) {
	for i := range pods {
		pod := &pods[i]
		workload := pod.Workload()
		if first, seen := h.oldest[workload]; pod.Phase == model.Running && (!seen || pod.Created.Before(first)) {
			h.oldest[workload] = pod.Created
		}
		for _, c := range pod.Containers {
			if rep := h.replicaOf(pod, c.Name); rep != nil {
				rep.created = pod.Created.Unix()
			}
		}
	}
}

func (h *History) groupOf(key model.SeriesKey, l model.Lineage) *group {
	k := Key{l.Workload.In(key.Namespace), key.Container}
	g := h.groups[k]
	if g == nil {
		g = &group{workload: k.Workload, all: newRecord(), batch: true, scaled: h.scaled[k.Workload], limitUse: model.LimitUse{Throttled: model.Unmeasured}}
		if h.groups[k] = g; ownersKey(k) != k {
			h.variants[ownersKey(k)] = append(h.variants[ownersKey(k)], g)
		}
	}
	g.batch = g.batch && l.Controller == model.KindJob
	return g
}

func (h *History) addReplica(s model.Series) *replica {
	g := h.groupOf(s.SeriesKey, s.Lineage)
	rep := &replica{group: g, recent: noWindow, reusesName: s.Controller == model.KindStatefulSet}
	if s.Slot != "" && !s.HasVariants() {
		if g.slots == nil {
			g.slots = map[string]*record{}
		}
		if g.slots[s.Slot] == nil {
			g.slots[s.Slot] = newRecord()
		}
		rep.slot = g.slots[s.Slot]
	}
	g.replicas = append(g.replicas, rep)
	h.replicas[s.SeriesKey] = rep
	if s.Samples != nil {
		h.addRecent(rep, s.Samples)
	}
	return rep
}

// addRecent adds the recent samples, and from them the hour under way, which has no stored summary yet. It may be called again as that hour grows.
func (h *History) addRecent(rep *replica, samples []model.Sample) {
	if rep.recent == noWindow {
		rep.recent = &window{}
	}
	*rep.recent = h.condense(samples)
	start := h.recent.To.Truncate(time.Hour)
	h.addHour(rep, start, new(summarise(h.tail(samples, h.recent.To.Sub(start)), h.step)), false)
}

func (h *History) addHour(rep *replica, start time.Time, s *model.Summary, ended bool) {
	ago := h.calendar.ago(start)
	if ago < 0 {
		return
	}
	h.collected.add(ago, measuredBlocks(s))
	seen := intervalOf(start, s.Minutes[model.Memory])
	rep.life = rep.life.union(seen)
	rep.group.all.add(&h.calendar, ago, s, seen)
	if ended {
		rep.group.addEnded(ago, s)
	}
	if start.Unix()+secondsPerHour <= h.recent.From.Unix() {
		for _, r := range model.AllResources {
			rep.group.beforeRecent[r] = max(rep.group.beforeRecent[r], s.Max[r])
		}
	}
	if rep.slot != nil {
		rep.slot.add(&h.calendar, ago, s, seen)
	}
}

// sameKill is how far apart two sources may date one OOM kill.
const sameKill = 2 * time.Minute

func (h *History) addKills(kills []model.OOMKill) {
	counted := map[model.SeriesKey]time.Time{}
	byTime := func(a, b model.OOMKill) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Limit, b.Limit)) }
	for _, kill := range slices.SortedFunc(slices.Values(kills), byTime) {
		if !kill.Known() || h.at.Sub(kill.At) > model.KillMemory {
			continue
		}
		g := h.groupOf(kill.SeriesKey, kill.Lineage)
		if kill.At.Sub(counted[kill.SeriesKey]) >= sameKill {
			counted[kill.SeriesKey] = kill.At
			g.oomCount++
		}
		g.kills = append(g.kills, model.Kill{At: kill.At, Limit: kill.Limit})
	}
}
