package history

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// Workload is the evidence for a container of a workload: that of its highest replica.
func (h *History) Workload(key Key) model.Evidence {
	g := h.groups[key]
	if g == nil {
		return model.NoEvidence(model.CodeTooLittleData, "too little data: no samples")
	}
	if len(g.replicas) < h.cachedFrom {
		return h.ofGroup(g)
	}
	if g.evidence == nil {
		g.evidence = new(h.ofGroup(g))
	}
	return *g.evidence
}

func (h *History) ofGroup(g *group) model.Evidence {
	// Under an HPA, and among jobs, most replicas are gone.
	recent := make([]*replica, 0, 8)
	for _, rep := range g.replicas {
		if rep.recent != noWindow {
			recent = append(recent, rep)
		}
	}
	e := model.Evidence{
		HistoryHours: g.all.observed().Hours(), OOMCount: g.oomCount, StartupCPU: g.startupCPU,
		Incidents:     model.Incidents{Kills: g.kills}.Merge(model.Incidents{}, h.at),
		Unreclaimable: g.limitUse.Unreclaimable, Throttled: max(g.limitUse.Throttled, 0), ThrottlingKnown: g.limitUse.Throttled != model.Unmeasured,
		EverConstrained: g.all.everConstrained,
		Constrained:     g.all.sameHourConstrained || slices.ContainsFunc(recent, func(rep *replica) bool { return rep.recent.constrained }),
	}
	for _, r := range model.AllResources {
		u := model.NoEstimate
		for _, rep := range recent {
			u.Base = max(u.Base, rep.recent.base[r])
			u.LastHour = max(u.LastHour, rep.recent.highest[r])
		}
		u.Used = meanUsage(r, recent...)
		e.Usage[r] = sizing.WithPeaks(u, g.all.sameHour[r], g.all.highest[r])
	}
	e.Insufficient = h.insufficient(g, recent)
	e.CoversLimit = e.Sufficient() && h.coversLimit(g, g.all)
	return e
}

// Running is the evidence for a container of a running pod. A new pod borrows its workload's base and last hour,
// and has its own once it is old enough. Earlier days are those of its slot.
func (h *History) Running(pod *model.Pod, container string) (_ model.Evidence, cpuWait int32) {
	rep := h.replicaOf(pod, container)
	if rep == nil {
		rep = &replica{recent: noWindow}
	}
	e := h.Workload(KeyOf(pod, container))
	if e.Sufficient() {
		e.Insufficient = h.stale(pod, rep)
		e.CoversLimit = e.CoversLimit && e.Sufficient()
	}
	for _, r := range model.AllResources {
		e.Usage[r].Used = meanUsage(r, rep)
	}
	if rep.life == (interval{}) {
		return e, rep.recent.cpuWait
	}

	earlier := rep.group.all
	if rep.slot != nil && h.longEnough(rep.group, rep.slot) && (!e.CoversLimit || h.coversLimit(rep.group, rep.slot)) {
		earlier = rep.slot
	}
	age := h.recent.To.Sub(time.Unix(rep.life.from, 0))
	for _, r := range model.AllResources {
		u := e.Usage[r]
		if base := rep.recent.base[r]; base != model.Missing && age >= h.config.BaseWindow[r] {
			u.Base = base
		}
		if age >= time.Hour {
			u.LastHour = rep.recent.highest[r]
			e.Constrained, e.EverConstrained = earlier.sameHourConstrained || rep.recent.constrained, earlier.everConstrained
		}
		e.Usage[r] = sizing.WithPeaks(u, earlier.sameHour[r], earlier.highest[r])
	}
	return e, rep.recent.cpuWait
}

// CPUWait is a container's recent share of time spent waiting for CPU, Tare's own caps aside.
func (h *History) CPUWait(pod *model.Pod, container string) int32 {
	return h.recentOf(pod, container).cpuWait
}

// Constrained reports whether QoS suppression or a CPU cap touched the pod's last hour.
func (h *History) Constrained(pod *model.Pod) bool {
	return slices.ContainsFunc(pod.Containers, func(c model.Container) bool { return h.recentOf(pod, c.Name).constrained })
}

// BeforeRecent is a key's highest demand in the hours that ended before the recent samples; 0 without any.
func (h *History) BeforeRecent(key Key) (most model.PerResource[model.Amount]) {
	if g := h.groups[key]; g != nil {
		most = g.beforeRecent
	}
	return most
}

// RecentMost is the highest demand in the recent samples of a pod, without those of an earlier one of its name; or Missing.
func (h *History) RecentMost(pod *model.Pod, container string, r model.Resource) model.Amount {
	w := h.recentOf(pod, container)
	if w.samples == nil {
		return w.highest[r]
	}
	return highest(h.tail(w.samples, h.recent.To.Sub(pod.Created)), r)
}
