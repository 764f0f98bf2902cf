// Package history folds a week of hourly summaries and an hour of samples into
// the evidence for each workload and pod: base, peak, and whether it can be trusted.
package history

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Key names one container of a workload.
type Key struct {
	model.Workload
	Container string
}

// History is the folded usage of a cluster, as seen at one time.
type History struct {
	at     time.Time
	recent model.Span
	// step is the spacing of the samples.
	step     time.Duration
	config   *config.Sizing
	calendar Calendar
	groups   map[Key]*group
	replicas map[model.SeriesKey]*replica
}

// group is one container of a workload, over all the pods that it has had.
type group struct {
	all   *record
	slots map[string]*record
	// replicas includes those that are gone, so history survives a rollout.
	replicas []*replica
	// batch is true for the pods of Jobs, which are not expected to run all the time.
	batch      bool
	oomCount   int
	kills      []model.Kill
	startupCPU model.Amount
	// evidence is the workload's, computed when first asked for.
	evidence *model.Evidence
}

// replica is one container of one pod.
type replica struct {
	group *group
	slot  *record
	// life goes by memory, since a CPU rate lingers for a window after the container ends.
	life    interval
	samples []model.Sample
}

// New folds a snapshot that starts at calendar.From. It reads snapshot.Hours, whose error it returns.
func New(snapshot *model.Snapshot, at time.Time, calendar Calendar, cfg *config.Sizing) (*History, error) {
	return fold(snapshot, at, calendar, time.Minute, cfg)
}

func fold(snapshot *model.Snapshot, at time.Time, calendar Calendar, step time.Duration, cfg *config.Sizing) (*History, error) {
	h := &History{
		at: at, step: step, recent: snapshot.Recent, config: cfg, calendar: calendar,
		groups: map[Key]*group{}, replicas: make(map[model.SeriesKey]*replica, len(snapshot.Series)),
	}
	lineageOf := lineages(snapshot.Inventory.Pods)
	indexed := make([]*replica, len(snapshot.Series))
	for i, s := range snapshot.Series {
		if lineage := lineageOf(s.SeriesKey, s.Lineage); lineage.Known() {
			indexed[i] = h.addReplica(s, lineage)
		}
	}
	for hour, err := range snapshot.Hours {
		if err != nil {
			return nil, err
		}
		if rep := indexed[hour.Series]; rep != nil {
			h.addHour(rep, hour.Start, &hour.Summary, true)
		}
	}
	h.addKills(snapshot.OOMKills, lineageOf)
	for _, start := range snapshot.Startups {
		if rep := h.replicas[start.SeriesKey]; rep != nil {
			rep.group.startupCPU = max(rep.group.startupCPU, start.CPU)
		}
	}
	return h, nil
}

// lineages prefers what the inventory says of a pod to what was stored with its samples.
func lineages(pods []model.Pod) func(model.SeriesKey, model.Lineage) model.Lineage {
	live := make(map[[2]string]*model.Pod, len(pods))
	for i := range pods {
		live[[2]string{pods[i].Namespace, pods[i].Name}] = &pods[i]
	}
	return func(key model.SeriesKey, stored model.Lineage) model.Lineage {
		if pod := live[[2]string{key.Namespace, key.Pod}]; pod != nil {
			return pod.Lineage()
		}
		return stored
	}
}

func (h *History) groupOf(key model.SeriesKey, l model.Lineage) *group {
	k := Key{model.Workload{Namespace: key.Namespace, Kind: l.Workload.Kind, Name: l.Workload.Name}, key.Container}
	g := h.groups[k]
	if g == nil {
		g = &group{all: newRecord(h.calendar), batch: true}
		h.groups[k] = g
	}
	g.batch = g.batch && l.Controller == model.KindJob
	return g
}

func (h *History) addReplica(s model.Series, l model.Lineage) *replica {
	g := h.groupOf(s.SeriesKey, l)
	rep := &replica{group: g, samples: s.Samples}
	if l.Slot != "" {
		if g.slots == nil {
			g.slots = map[string]*record{}
		}
		if g.slots[l.Slot] == nil {
			g.slots[l.Slot] = newRecord(h.calendar)
		}
		rep.slot = g.slots[l.Slot]
	}
	g.replicas = append(g.replicas, rep)
	h.replicas[s.SeriesKey] = rep
	h.addOpenHour(rep)
	return rep
}

// addOpenHour adds the hour under way, which has no stored summary yet. It may be called again as that hour grows.
func (h *History) addOpenHour(rep *replica) {
	start := h.recent.To.Truncate(time.Hour)
	h.addHour(rep, start, new(summarise(h.tail(rep.samples, h.recent.To.Sub(start)), h.step)), false)
}

func (h *History) addHour(rep *replica, start time.Time, s *model.Summary, ended bool) {
	i, ok := h.calendar.index(start)
	if !ok {
		return
	}
	seen := intervalOf(start, s.Minutes[model.Memory])
	rep.life = rep.life.union(seen)
	rep.group.all.add(&h.calendar, i, s, seen, ended)
	if rep.slot != nil {
		rep.slot.add(&h.calendar, i, s, seen, ended)
	}
}

// sameKill is how far apart two sources may date one OOM kill.
const sameKill = 2 * time.Minute

func (h *History) addKills(kills []model.OOMKill, lineageOf func(model.SeriesKey, model.Lineage) model.Lineage) {
	counted := map[model.SeriesKey]time.Time{}
	byTime := func(a, b model.OOMKill) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Limit, b.Limit)) }
	for _, kill := range slices.SortedFunc(slices.Values(kills), byTime) {
		lineage := lineageOf(kill.SeriesKey, kill.Lineage)
		if !lineage.Known() || h.at.Sub(kill.At) > model.KillMemory {
			continue
		}
		g := h.groupOf(kill.SeriesKey, lineage)
		if kill.At.Sub(counted[kill.SeriesKey]) >= sameKill {
			counted[kill.SeriesKey] = kill.At
			g.oomCount++
		}
		g.kills = append(g.kills, model.Kill{At: kill.At, Limit: kill.Limit})
	}
}

// Keys yields, in no order, every workload container that has a history.
func (h *History) Keys() iter.Seq[Key] { return maps.Keys(h.groups) }

// Recent is the span of the last hour's samples.
func (h *History) Recent() model.Span { return h.recent }

// Step is their spacing.
func (h *History) Step() time.Duration { return h.step }

// Has reports whether a key has a history.
func (h *History) Has(key Key) bool { return h.groups[key] != nil }

// Idle is the time since the last sample of a key.
func (h *History) Idle(key Key) time.Duration {
	return h.at.Sub(time.Unix(h.groups[key].all.seen.to, 0))
}
