package guard

import (
	"fmt"
	"slices"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Moment says when a size would take effect. The API server allows less in place than at admission.
type Moment int

// The moments.
const (
	AtAdmission Moment = iota
	InPlace
	// Urgent is in place, to heal an OOM kill or to roll a shrink back. It may raise under a quota.
	Urgent
	// Undo is in place, back to the declared size. Only Kubernetes' own rules bear on it.
	Undo
)

// Proposal is a size for each of a pod's containers, on its way through the rules.
type Proposal struct {
	Subject
	Moment Moment
	// Guaranteed is true if requests and limits must stay equal.
	Guaranteed bool
	// Containers is parallel to Pod.Containers.
	Containers []Change

	scalers []scaler
}

// Change is the proposal for one container.
type Change struct {
	*model.Container
	// From is the size without Tare's change: as declared at admission, as running in place.
	From, To model.Size
	// Excluded is true for a resource that is left alone. No later rule moves it.
	Excluded model.PerResource[bool]
	// RequestHeld is true for a resource that is excluded only for its request's sake. A higher limit ends that exclusion, and the request still stays.
	RequestHeld model.PerResource[bool]
	Notes       model.Notes
	// AllIncidents is the incidents of this container, in this pod and its workload's others.
	AllIncidents model.Incidents
	// InUse is the most memory that the container has lately used; 0 if unknown.
	InUse model.Bytes
	// Idle is true for a resource that is sized to keep an HPA at its minimum.
	Idle model.PerResource[bool]

	bounds config.Bounds
	// backFor says why an HPA needs the declared request back; else it is zero.
	backFor model.PerResource[model.Note]
}

// Propose starts a proposal that changes nothing.
func Propose(s Subject, moment Moment) *Proposal {
	p := &Proposal{Subject: s, Moment: moment, Containers: make([]Change, len(s.Pod.Containers))}
	for i := range p.Containers {
		c := &s.Pod.Containers[i]
		from := c.Current
		if moment == AtAdmission {
			from = c.Declared
		}
		p.Containers[i] = Change{Container: c, From: from, To: from, AllIncidents: c.Incidents.Merge(s.Incidents[c.Name], s.Now)}
	}
	p.Guaranteed = s.Pod.ClassWith(p.Sizes()) == model.Guaranteed && (moment != AtAdmission || s.keepsGuaranteed())
	if moment != Undo {
		p.run(exclusions)
	}
	if moment != AtAdmission {
		p.run(inPlaceExclusions)
	}
	return p
}

// Guard brings the proposed sizes within every rule. A second call changes nothing.
func (p *Proposal) Guard() *Proposal {
	if p.Moment != Undo {
		p.run(precautions)
	}
	p.run(admissibility)
	return p
}

func (p *Proposal) run(rules []func(*Proposal)) {
	for _, rule := range rules {
		rule(p)
	}
}

// Changed reports whether any container's size would change.
func (p *Proposal) Changed() bool {
	return slices.ContainsFunc(p.Containers, func(c Change) bool { return c.To != c.From })
}

// Before lists each container's size without the change.
func (p *Proposal) Before() []model.Size {
	sizes := make([]model.Size, len(p.Containers))
	for i := range p.Containers {
		sizes[i] = p.Containers[i].From
	}
	return sizes
}

// Sizes lists the proposed size of each container.
func (p *Proposal) Sizes() []model.Size {
	sizes := make([]model.Size, len(p.Containers))
	for i := range p.Containers {
		sizes[i] = p.Containers[i].To
	}
	return sizes
}

// SetRequest proposes a request. In a Guaranteed pod the limit follows.
func (p *Proposal) SetRequest(c *Change, r model.Resource, a model.Amount) {
	if c.KeepsRequest(r) {
		return
	}
	c.To.Requests.Set(r, a)
	if p.Guaranteed {
		c.To.Limits.Set(r, a)
	}
}

// SetLimit proposes a limit, or none with 0. In a Guaranteed pod the request follows.
func (p *Proposal) SetLimit(c *Change, r model.Resource, a model.Amount) {
	if c.RequestHeld[r] && a > c.From.Limits.Get(r) {
		c.Excluded[r] = false
	}
	if p.Guaranteed {
		p.SetRequest(c, r, a)
	} else if !c.Excluded[r] {
		c.To.Limits.Set(r, a)
	}
}

// Floor raises a request to at least a, and notes why if that changed it.
func (p *Proposal) Floor(c *Change, r model.Resource, a model.Amount, why model.Note) {
	if !c.KeepsRequest(r) && c.To.Requests.Get(r) < a {
		p.SetRequest(c, r, a)
		// A memory limit that was sized from usage makes way. A CPU limit is the owner's.
		if r == model.Memory && c.To.Limits.Memory > 0 {
			p.SetLimit(c, r, max(c.To.Limits.Get(r), a))
		}
		c.Note(why)
	}
}

// AtLeast keeps a resource from being tighter than in the given size. Where that
// has no limit, none is added or lowered.
func (p *Proposal) AtLeast(c *Change, size model.Size, why model.Note, resources ...model.Resource) {
	for _, r := range resources {
		p.Floor(c, r, size.Requests.Get(r), why)
		switch least, limit := size.Limits.Get(r), c.To.Limits.Get(r); {
		case limit > 0 && limit < least:
			p.ChangeLimit(c, r, least, why)
		case least == 0 && limit > 0 && (c.From.Limits.Get(r) == 0 || limit < c.From.Limits.Get(r)):
			p.ChangeLimit(c, r, c.From.Limits.Get(r), why)
		}
	}
}

// ShrinkNothing takes the shrinks out of the proposal. Raises go ahead.
func (p *Proposal) ShrinkNothing(why model.Note) {
	p.each(func(c *Change, r model.Resource) { p.AtLeast(c, c.From, why, r) })
}

// LiftLimit takes back a memory limit that was added. It can't be removed in place, but one as large as the node is none.
func (p *Proposal) LiftLimit(c *Change) {
	p.SetLimit(c, model.Memory, max(p.MaxRequests.Memory, c.From.Limits.Memory).Amount())
}

// ChangeLimit replaces the proposed limit, and notes why if that changed it.
func (p *Proposal) ChangeLimit(c *Change, r model.Resource, a model.Amount, why model.Note) {
	if c.To.Limits.Get(r) == a {
		return
	}
	if p.SetLimit(c, r, a); !c.Excluded[r] {
		c.Note(why)
	}
}

// Cap lowers a request to at most a, and notes why if that changed it.
func (p *Proposal) Cap(c *Change, r model.Resource, a model.Amount, why model.Note) {
	if !c.KeepsRequest(r) && c.To.Requests.Get(r) > a {
		p.SetRequest(c, r, a)
		c.Note(why)
	}
}

// Note records that a rule bore on the container.
func (c *Change) Note(n model.Note) { c.Notes = c.Notes.With(n) }

// Exclude leaves the given resources alone, request and limit.
func (c *Change) Exclude(why model.Note, resources ...model.Resource) {
	for _, r := range resources {
		if c.Excluded[r] && !c.RequestHeld[r] {
			continue
		}
		c.Reset(r)
		c.Excluded[r], c.RequestHeld[r] = true, false
		c.Note(why)
	}
}

// KeepsRequest reports whether no rule may move the request.
func (c *Change) KeepsRequest(r model.Resource) bool { return c.Excluded[r] || c.RequestHeld[r] }

// Reset takes back what was proposed for a resource.
func (c *Change) Reset(r model.Resource) {
	c.To.Requests.Set(r, c.From.Requests.Get(r))
	c.To.Limits.Set(r, c.From.Limits.Get(r))
}

// Changes reports whether the request or the limit of a resource would change.
func (c *Change) Changes(r model.Resource) bool {
	return c.To.Requests.Get(r) != c.From.Requests.Get(r) || c.To.Limits.Get(r) != c.From.Limits.Get(r)
}

// ExcludeAll leaves the whole pod alone.
func (p *Proposal) ExcludeAll(why model.Note) {
	for i := range p.Containers {
		p.Containers[i].Exclude(why, model.CPU, model.Memory)
	}
}

// NoteAll records that a rule bore on the whole pod.
func (p *Proposal) NoteAll(n model.Note) {
	for i := range p.Containers {
		p.Containers[i].Note(n)
	}
}

// All yields every resource of every container.
func (p *Proposal) All(yield func(*Change, model.Resource) bool) {
	for i := range p.Containers {
		for _, r := range model.AllResources {
			if !yield(&p.Containers[i], r) {
				return
			}
		}
	}
}

// each visits those that are not excluded.
func (p *Proposal) each(visit func(c *Change, r model.Resource)) {
	for c, r := range p.All {
		if !c.Excluded[r] {
			visit(c, r)
		}
	}
}

// Skip makes the note of a rule that stops sizing.
func Skip(code model.Code, format string, args ...any) model.Note {
	return model.Note{Code: code, Text: fmt.Sprintf(format, args...), Skip: true}
}

// Clamp makes the note of a rule that adjusts a size.
func Clamp(code model.Code, format string, args ...any) model.Note {
	return model.Note{Code: code, Text: fmt.Sprintf(format, args...)}
}
