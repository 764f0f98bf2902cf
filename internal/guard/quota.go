package guard

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// bestEffortUnderQuota keeps a pod in its class, since a quota's scope may tell the classes apart.
func bestEffortUnderQuota(p *Proposal) {
	if len(p.Namespace.Quotas) > 0 && p.Stage == AtAdmission && p.Pod.ClassWith(p.Before()) == model.BestEffort {
		p.HoldAll(Skip(model.CodeQuota, "under ResourceQuota %s, a BestEffort pod gets no requests", p.Namespace.Quotas[0].Name))
	}
}

// quotas lists those that forbid a raise at this stage.
func (p *Proposal) quotas() []model.Quota {
	if p.Stage == AtAdmission || p.Stage == InPlace && len(p.Namespace.Quotas) > 0 && !p.raisesUnderQuota() {
		return p.Namespace.Quotas
	}
	return nil
}

// OneWay reports whether a quota would stop a request that shrinks now from rising again.
func (p *Proposal) OneWay(r model.Resource) bool {
	for _, q := range p.quotas() {
		if p.Stage == InPlace && (q.Requests[r] || q.Limits[r] && p.Guaranteed) {
			return true
		}
	}
	return false
}

// withinQuota never lets a pod take more of a quota than it would without Tare.
// The quota may be full, and then the pod, or its neighbour, could not be created.
func withinQuota(p *Proposal) {
	for _, q := range p.quotas() {
		p.each(func(c *Change, r model.Resource) {
			if !exceeds(q, c, r) {
				return
			}
			why := Clamp(model.CodeQuota, "ResourceQuota %s counts %s, so it is not raised and keeps its limit", q.Name, r)
			if from, to := c.From.Limits.Get(r), c.To.Limits.Get(r); q.Limits[r] && (to == 0 || to > from) {
				p.ChangeLimit(c, r, from, why)
			}
			if from := c.From.Requests.Get(r); q.Requests[r] && from == 0 {
				c.Hold(why, r)
			} else if q.Requests[r] {
				p.Cap(c, r, from, why)
			}
		})
	}
}

// olderThanQuota leaves a pod that lacks a value that a quota counts, as the quota refuses to resize it.
// Healing and undoing still try, since the quota's scopes may not cover the pod.
func olderThanQuota(p *Proposal) {
	if p.Stage != InPlace {
		return
	}
	for _, q := range p.Namespace.Quotas {
		for _, r := range model.AllResources {
			lacks := func(s model.Size) bool {
				return q.Requests[r] && s.Requests.Get(r) == 0 || q.Limits[r] && s.Limits.Get(r) == 0
			}
			if slices.ContainsFunc(p.Sizes(), lacks) || slices.ContainsFunc(p.Pod.Init, func(c model.Container) bool { return lacks(c.Current) }) {
				p.HoldAll(Skip(model.CodeQuota, "ResourceQuota %s refuses any resize, as a container lacks the %s request or limit that it counts", q.Name, r))
			}
		}
	}
}

func exceeds(q model.Quota, c *Change, r model.Resource) bool {
	from, to := c.From.Limits.Get(r), c.To.Limits.Get(r)
	return q.Requests[r] && c.To.Requests.Get(r) > c.From.Requests.Get(r) || q.Limits[r] && (to > from || to == 0 && from > 0)
}
