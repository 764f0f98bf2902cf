package guard

import (
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// bestEffortUnderQuota keeps a pod in its class, since a quota's scope may tell the classes apart.
func bestEffortUnderQuota(p *Proposal) {
	if len(p.Namespace.Quotas) > 0 && p.Moment == AtAdmission && p.Pod.ClassWith(p.Before()) == model.BestEffort {
		p.ExcludeAll(Skip(model.CodeQuota, "under ResourceQuota %s, a BestEffort pod gets no requests", p.Namespace.Quotas[0].Name))
	}
}

// quotas lists those that forbid a raise above the declared size at this moment.
func (p *Proposal) quotas() []model.Quota {
	if p.Moment == AtAdmission || p.Moment == InPlace && len(p.Namespace.Quotas) > 0 && !p.raisesUnderQuota() {
		return p.Namespace.Quotas
	}
	return nil
}

// UnderQuota reports whether others could take the quota that a smaller request frees, and keep it from rising again.
func (p *Proposal) UnderQuota(r model.Resource) bool {
	return slices.ContainsFunc(p.Namespace.Quotas, func(q model.Quota) bool { return q.Requests[r] || q.Limits[r] && p.Guaranteed })
}

// allowance is the most that a container may take of a quota: what it would without Tare, or what it has.
func (c *Change) allowance() model.Size {
	return model.Size{Requests: c.From.Requests.Max(c.Declared.Requests), Limits: c.From.Limits.Max(c.Declared.Limits)}
}

// withinQuota keeps a pod to its allowance. The quota may be full, and then the pod, or its neighbour, could not be created.
func withinQuota(p *Proposal) {
	for _, q := range p.quotas() {
		p.each(func(c *Change, r model.Resource) {
			if !exceeds(q, c, r) {
				return
			}
			why := Clamp(model.CodeQuota, "ResourceQuota %s counts %s, so it is not raised above what was declared, and keeps its limit", q.Name, r)
			if most, to := c.allowance().Limits.Get(r), c.To.Limits.Get(r); q.Limits[r] && to == 0 {
				p.ChangeLimit(c, r, c.From.Limits.Get(r), why)
			} else if q.Limits[r] && to > most {
				p.ChangeLimit(c, r, most, why)
			}
			if most := c.allowance().Requests.Get(r); q.Requests[r] && most == 0 {
				c.Exclude(why, r)
			} else if q.Requests[r] {
				p.Cap(c, r, most, why)
			}
		})
	}
}

// olderThanQuota leaves a pod that lacks a value that a quota counts, as the quota refuses to resize it.
// Healing and undoing still try, since the quota's scopes may not cover the pod.
func olderThanQuota(p *Proposal) {
	if p.Moment != InPlace {
		return
	}
	for _, q := range p.Namespace.Quotas {
		for _, r := range model.AllResources {
			lacks := func(s model.Size) bool {
				return q.Requests[r] && s.Requests.Get(r) == 0 || q.Limits[r] && s.Limits.Get(r) == 0
			}
			if slices.ContainsFunc(p.Sizes(), lacks) || slices.ContainsFunc(p.Pod.Init, func(c model.Container) bool { return lacks(c.Current) }) {
				p.ExcludeAll(Skip(model.CodeQuota, "ResourceQuota %s refuses any resize, as a container lacks the %s request or limit that it counts", q.Name, r))
			}
		}
	}
}

func exceeds(q model.Quota, c *Change, r model.Resource) bool {
	most, limit := c.allowance(), c.To.Limits.Get(r)
	return q.Requests[r] && c.To.Requests.Get(r) > most.Requests.Get(r) ||
		q.Limits[r] && (limit > most.Limits.Get(r) || limit == 0 && c.From.Limits.Get(r) > 0)
}
