package guard

import "github.com/tare-k8s/tare/internal/model"

// admissibility is the rules that the API server and the kubelet enforce. They run after all others.
var admissibility = []func(*Proposal){
	keepSetValues, keepRequiredLimits, keepLimitInUse, limitsWithinRanges, requestWithinLimit, requestsWithinRanges, keepBurstable, lastResort,
}

// keepSetValues follows the API server, which removes no limit or request in place.
func keepSetValues(p *Proposal) {
	if p.Moment == AtAdmission {
		return
	}
	p.each(func(c *Change, r model.Resource) {
		if c.To.Limits.Get(r) == 0 {
			c.To.Limits.Set(r, c.From.Limits.Get(r))
		}
		if c.To.Requests.Get(r) == 0 {
			c.To.Requests.Set(r, c.From.Requests.Get(r))
		}
	})
}

// unsafeLimit says why a container's memory limit can't be added or lowered as proposed, or is zero.
func (p *Proposal) unsafeLimit(c *Change) model.Note {
	from, to := c.From.Limits.Memory, c.To.Limits.Memory
	switch {
	case p.Moment == AtAdmission || to == 0 || from > 0 && to >= from:
	case p.OldResize:
		return Clamp(model.CodeLimitInUse, "Kubernetes 1.33 can't add or lower a memory limit in place")
	case to < c.InUse+c.InUse*limitMarginPercent/100:
		return Clamp(model.CodeLimitInUse, "the memory limit is not lowered to near what is in use")
	}
	return model.Note{}
}

func keepLimitInUse(p *Proposal) {
	for i := range p.Containers {
		c := &p.Containers[i]
		if why := p.unsafeLimit(c); why != (model.Note{}) {
			p.ChangeLimit(c, model.Memory, c.From.Limits.Memory.Amount(), why)
		}
	}
}

// surelyWithin is the most that can be written under a ceiling that was read. One
// such as 1.1Gi is no whole number of bytes, and was rounded up on its way here.
func surelyWithin(r model.Resource, ceiling model.Amount) model.Amount {
	if r == model.CPU || ceiling%1024 == 0 || ceiling%1e6 == 0 || ceiling < r.Step() {
		return ceiling
	}
	return ceiling / r.Step() * r.Step()
}

// mostRequest is the highest request under the proposed limit; 0 if there is no limit.
func (c *Change) mostRequest(r model.Resource) model.Amount {
	limit := c.To.Limits.Get(r)
	if limit != c.From.Limits.Get(r) {
		return limit
	}
	return max(surelyWithin(r, limit), min(c.From.Requests.Get(r), limit))
}

func requestWithinLimit(p *Proposal) {
	p.each(func(c *Change, r model.Resource) {
		if most := c.mostRequest(r); most > 0 && c.To.Requests.Get(r) > most {
			p.Cap(c, r, most, Clamp(model.CodeAtLimit, "the %s request stops at the limit of %s", r, r.Format(most)))
		}
	})
}

// keepBurstable stops requests that all reach their limits from making the pod Guaranteed.
func keepBurstable(p *Proposal) {
	if p.Guaranteed || p.Pod.ClassWith(p.Before()) == model.Guaranteed {
		return
	}
	p.each(func(c *Change, r model.Resource) {
		request := c.To.Requests.Get(r)
		moved := request != c.From.Requests.Get(r) || request != c.From.Limits.Get(r)
		if moved && request > r.Step() && request == c.To.Limits.Get(r) && p.Pod.ClassWith(p.Sizes()) == model.Guaranteed {
			p.Cap(c, r, request-r.Step(), Clamp(model.CodeQoSClass, "a request stays just below its limit, so that the pod stays Burstable"))
		}
	})
}

// lastResort checks the result whole, since one clamp can undo another. A resource
// that still breaks a rule is left as it was; so is the pod, if that doesn't mend it.
func lastResort(p *Proposal) {
	for _, r := range model.AllResources {
		if why := p.broken(r); why != (model.Note{}) {
			for i := range p.Containers {
				p.Containers[i].Exclude(why, r)
			}
		}
	}
	if p.Moment == AtAdmission || !p.Changed() {
		return
	}
	p.items(func(it item) {
		if it.injects(p) {
			p.ExcludeAll(Skip(model.CodeLimitDefaults, "a resize would also add the defaults of LimitRange %s, which is newer than the pod", it.Name))
		} else if it.refuses(p) {
			p.ExcludeAll(Skip(model.CodeLimitRange, "the pod is outside LimitRange %s, which refuses any resize", it.Name))
		}
	})
	olderThanQuota(p)
	if p.Pod.ClassWith(p.Sizes()) != p.Pod.ClassWith(p.Before()) {
		p.ExcludeAll(Skip(model.CodeQoSClass, "the resize would change the pod's QoS class"))
	}
}

// broken names a rule that the proposal for one resource breaks, or is zero.
func (p *Proposal) broken(r model.Resource) (why model.Note) {
	p.items(func(it item) {
		if it.r == r && it.refuses(p) {
			why = Skip(model.CodeLimitRange, "no new size of %s fits LimitRange %s", r, it.Name)
		}
	})
	for i := range p.Containers {
		c := &p.Containers[i]
		for _, q := range p.quotas() {
			if exceeds(q, c, r) {
				why = Skip(model.CodeQuota, "no new size of %s fits both ResourceQuota %s and the other rules", r, q.Name)
			}
		}
		if request, limit := c.To.Requests.Get(r), c.To.Limits.Get(r); limit > 0 && (request > c.mostRequest(r) || request == 0 && limit != c.From.Limits.Get(r)) {
			why = Skip(model.CodeAtLimit, "no %s request fits both the limit and the other rules", r)
		}
		if p.Moment != Undo && tighter(c.To.Limits.Get(r), c.From.Limits.Get(r)) && !p.mayTighten(c, r) {
			why = Skip(model.CodeLimitRange, "only a lower %s limit would fit the namespace's LimitRanges", r)
		}
		if unsafe := p.unsafeLimit(c); r == model.Memory && unsafe != (model.Note{}) {
			why = unsafe
		}
	}
	return why
}
