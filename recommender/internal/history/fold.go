package history

import (
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// manyReplicas is how many make a workload's evidence slow to work out. That of fewer is not worth its memory.
const manyReplicas = 32

// New folds a snapshot whose identities are resolved. It reads snapshot.Hours, whose error it returns.
// The snapshot loses its usage on the way, so that a large cluster's is never held both as it was read and folded.
func New(snapshot *model.Snapshot, at time.Time, cfg *config.Sizing) (*History, error) {
	h := newHistory(snapshot, at, time.Minute, cfg)
	h.cachedFrom = manyReplicas
	replicas := h.takeSeries(snapshot)
	h.addEvents(snapshot)
	snapshot.Series, snapshot.Startups, snapshot.LimitUse = nil, nil, nil
	h.forgetNames(snapshot.Inventory.Pods)
	for hour, err := range snapshot.Hours {
		if err != nil {
			return nil, err
		}
		if rep := replicas[hour.Series]; rep != nil {
			h.addHour(rep, hour.Start, &hour.Summary, true)
		}
	}
	snapshot.Hours = nil
	h.seal()
	return h, nil
}

// takeSeries adds first the series that have samples, and frees those as it goes.
// Its result is parallel to snapshot.Series, and has nil for one without a workload.
func (h *History) takeSeries(snapshot *model.Snapshot) []*replica {
	young := map[[2]string]bool{}
	for i := range snapshot.Inventory.Pods {
		if pod := &snapshot.Inventory.Pods[i]; pod.Created.After(h.recent.From) {
			young[[2]string{pod.Namespace, pod.Name}] = true
		}
	}
	replicas := make([]*replica, len(snapshot.Series))
	for i := range snapshot.Series {
		if s := &snapshot.Series[i]; s.Known() && s.Samples != nil {
			if replicas[i], s.Samples = h.addReplica(*s), nil; !young[[2]string{s.Namespace, s.Pod}] {
				replicas[i].recent.samples = nil
			}
		}
	}
	for i := range snapshot.Series {
		if s := &snapshot.Series[i]; s.Known() && replicas[i] == nil {
			replicas[i] = h.addReplica(*s)
		}
	}
	return replicas
}

// forgetNames keeps only those of the pods that exist. The others count through their groups.
func (h *History) forgetNames(pods []model.Pod) {
	present := make(map[model.SeriesKey]*replica, len(pods))
	for i := range pods {
		for _, c := range pods[i].Containers {
			key := model.SeriesKey{Namespace: pods[i].Namespace, Pod: pods[i].Name, Container: c.Name}
			if rep := h.replicas[key]; rep != nil {
				present[key] = rep
			}
		}
	}
	h.replicas = present
}

// seal frees what only the adding of hours needs. Records that were measured in the same blocks, as most are, get one list of them.
func (h *History) seal() {
	known := map[string]coverage{}
	var key []byte
	share := func(rec *record) {
		key = key[:0]
		for _, blocks := range rec.blocks {
			key = append(key, byte(blocks), byte(blocks>>8))
		}
		if same, found := known[string(key)]; found {
			rec.blocks = same
		} else {
			known[string(key)] = rec.blocks
		}
	}
	for _, g := range h.groups {
		g.overlaps = nil
		share(g.all)
		for _, slot := range g.slots {
			share(slot)
		}
	}
}
