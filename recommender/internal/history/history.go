// Package history folds hourly summaries and an hour of samples into
// the evidence for each workload and pod: base, peak, and whether it can be trusted.
package history

import (
	"iter"
	"maps"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Key names one container of a workload.
type Key struct {
	model.Workload
	Container string
}

// KeyOf is that of one of a pod's containers.
func KeyOf(pod *model.Pod, container string) Key { return Key{pod.Workload(), container} }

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
	// variants lists, under their owner's name, the groups of an owner that has had several.
	variants map[Key][]*group
	// collected has the blocks in which any container was measured.
	collected coverage
	// oldest has, for each workload with a running pod, when the first of them was created.
	oldest map[model.Workload]time.Time
	scaled map[model.Workload]bool
	// clocks has the hour of the day for each hour, back from the present one, as far as it was asked for.
	clocks []int
	// cachedFrom is how many replicas a group must have had for its evidence to be kept.
	cachedFrom int
}

// group is one container of a workload, over all the pods that it has had.
type group struct {
	workload model.Workload
	all      *record
	slots    map[string]*record
	// replicas includes those that are gone, so history survives a rollout.
	replicas []*replica
	// batch is true for the pods of Jobs, which are not expected to run all the time.
	batch      bool
	oomCount   int
	kills      []model.Kill
	startupCPU model.Amount
	limitUse   model.LimitUse
	// beforeRecent is the highest demand in the hours that ended before the recent samples.
	beforeRecent model.PerResource[model.Amount]
	// hours has each hour that has ended, back from the present one.
	hours     []busiest
	forecasts model.PerResource[forecast]
	// totals and overlaps are like hours. They, steadyCPU and the CPU of each start are kept only if scaled.
	scaled    bool
	totals    []total
	overlaps  []overlap
	steadyCPU model.Amount
	startups  []model.Amount
	// evidence is the workload's, computed when first asked for; see cachedFrom.
	evidence *model.Evidence
}

// replica is one container of one pod.
type replica struct {
	group *group
	slot  *record
	// life goes by memory, since a CPU rate lingers for a window after the container ends.
	life interval
	// created is when the pod that now has the name was made, in Unix seconds; 0 if it is gone.
	created    int64
	reusesName bool
	// recent is noWindow without recent samples.
	recent *window
}

// newHistory has no usage yet.
func newHistory(snapshot *model.Snapshot, at time.Time, step time.Duration, cfg *config.Sizing) *History {
	return &History{
		at: at, step: step, recent: snapshot.Recent, config: cfg, calendar: NewCalendar(at, cfg.Zone), scaled: scaledWorkloads(&snapshot.Inventory),
		groups: map[Key]*group{}, replicas: map[model.SeriesKey]*replica{}, variants: map[Key][]*group{}, oldest: map[model.Workload]time.Time{},
	}
}

func (h *History) replicaOf(pod *model.Pod, container string) *replica {
	return h.replicas[model.SeriesKey{Namespace: pod.Namespace, Pod: pod.Name, Container: container}]
}

// recentOf is noWindow for a container without recent samples.
func (h *History) recentOf(pod *model.Pod, container string) *window {
	if rep := h.replicaOf(pod, container); rep != nil {
		return rep.recent
	}
	return noWindow
}

// Keys yields, in no order, every workload container that has a history.
func (h *History) Keys() iter.Seq[Key] { return maps.Keys(h.groups) }

// Recent is the span of the last hour's samples.
func (h *History) Recent() model.Span { return h.recent }

// Began is the start of the first hour in which any container was measured.
func (h *History) Began() time.Time { return h.calendar.start(len(h.collected) - 1) }

// Has reports whether a key has a history.
func (h *History) Has(key Key) bool { return h.groups[key] != nil }

// Idle is the time since the last sample or OOM kill of a key.
func (h *History) Idle(key Key) time.Duration {
	g := h.groups[key]
	idle := h.at.Sub(time.Unix(g.all.seen.to, 0))
	for _, kill := range g.kills {
		idle = min(idle, h.at.Sub(kill.At))
	}
	return idle
}
