package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tare-k8s/tare/internal/model"
)

// Under a utilisation target, a lower request is higher utilisation, which adds replicas, which lowers usage again. So a request
// stays as declared, unless the HPA is idle and would stay so, or is decoupled. It never rises, since the HPA answers load with replicas.

// Supposition is how the utilisation targets are taken to be written.
type Supposition int

// The suppositions.
const (
	AsTheyAre Supposition = iota
	// AsInGit leaves out Tare's own edits, and AsDecoupled adds them all.
	AsInGit
	AsDecoupled
)

// HPAs yields the targets that the pod's requests bear on, or did until Tare decoupled them.
func (s Subject) HPAs(yield func(*model.HPA) bool) {
	for i := range s.Namespace.HPAs {
		if hpa := &s.Namespace.HPAs[i]; s.Pod.OwnedBy(hpa.Target) && !hpa.Independent() && !yield(hpa) {
			return
		}
	}
}

// HPASetting is the HPA's own, else the pod's. One that can't be read leaves the requests alone.
func (s Subject) HPASetting(hpa *model.HPA) model.HPASetting {
	near, _ := s.word(model.KeyHPA)
	switch setting := model.HPASetting(cmp.Or(strings.ToLower(strings.TrimSpace(hpa.Setting)), near, string(s.Config.HPA))); setting {
	case model.HPASize, model.HPADecouple:
		return setting
	default:
		return model.HPALeave
	}
}

// HPAObstacle says why a pod's requests must stay as declared whatever a target's history; else it is empty.
func (s Subject) HPAObstacle(hpa *model.HPA) string {
	for _, c := range s.Pod.Containers {
		if hpa.Covers(c.Name) && c.Declared.Requests.Get(hpa.Resource) == 0 {
			return fmt.Sprintf("it can't compute one until %s has a request", c.Name)
		}
	}
	switch {
	case hpa.Utilisation == 0:
		return "the target is unknown"
	case s.Pod.PodLevel != nil:
		return "the pod has pod-level resources"
	case s.Supposed == AsTheyAre && !s.Resizable(hpa.Resource):
		return "a smaller request could not be put back in place"
	}
	return ""
}

// scaler is a target under which requests may be lower than declared.
type scaler struct {
	*model.HPA
	// needs is as in model.HPAPlan; nil if the requests have no floor.
	needs map[string]model.Amount
}

// allowedBy says what a target allows, or else why it allows only the declared requests.
func (p *Proposal) allowedBy(hpa *model.HPA) (_ scaler, why string) {
	setting := p.HPASetting(hpa)
	at := slices.IndexFunc(p.HPAPlans, func(plan model.HPAPlan) bool { return plan.HPA.SameTarget(hpa) })
	switch obstacle := p.HPAObstacle(hpa); {
	case obstacle != "":
		return scaler{}, obstacle
	case p.Supposed == AsDecoupled, p.Supposed == AsTheyAre && hpa.Decoupled && setting == model.HPADecouple:
		return scaler{HPA: hpa}, ""
	case hpa.PutBack:
		return scaler{}, "someone put that target back after Tare had decoupled it"
	case hpa.Decoupled && p.Supposed == AsTheyAre:
		return scaler{}, "it is no longer to be decoupled"
	case setting == model.HPALeave:
		return scaler{}, model.KeyHPA + " is neither size nor decouple"
	case hpa.Min == 0:
		return scaler{}, "its bounds are unknown: keep kube_horizontalpodautoscaler_spec_min_replicas, _spec_max_replicas and _status_current_replicas, or pass --kubeconfig"
	case hpa.Replicas > hpa.Min, at >= 0 && (!p.HPAPlans[at].ScaledAt.IsZero() || hpa.LastScaled.After(p.HPAPlans[at].Through)):
		return scaler{}, "it scales"
	case at < 0 || p.HPAPlans[at].Needs == nil || eager(hpa, &p.HPAPlans[at].HPA):
		return scaler{}, notKnownIdle
	}
	return scaler{hpa, p.HPAPlans[at].Needs}, ""
}

const notKnownIdle = "it is not known to stay at its minimum"

// eager reports whether an edit has made an HPA scale sooner, or less far, than it would have.
func eager(now, was *model.HPA) bool {
	return now.Utilisation < was.Utilisation || now.Min < was.Min || now.Max < was.Max
}

func targetedByHPA(p *Proposal) {
	for hpa := range p.HPAs {
		allowed, why := p.allowedBy(hpa)
		if why == "" {
			p.scalers = append(p.scalers, allowed)
		}
		p.each(func(c *Change, r model.Resource) {
			if r != hpa.Resource || !hpa.Covers(c.Name) {
				return
			}
			// An applier that has yet to read a plan can't tell an idle HPA from a new one.
			undecided := p.Unplanned && why == notKnownIdle
			switch from, declared := c.From.Requests.Get(r), c.Declared.Requests.Get(r); {
			case why == "":
				c.Idle[r] = c.Idle[r] || allowed.needs != nil
			case p.Moment == Urgent && from < declared:
				p.scalers = append(p.scalers, scaler{HPA: hpa})
			case p.Moment == InPlace && declared > 0 && !undecided && (declared != from || p.wronglyTight(c, r)):
				c.backFor[r] = Skip(model.CodeHPA, "%s goes back to what was declared, as HPA %s targets its utilisation and %s", r, hpa.Name, why)
			case r == model.Memory && c.From.Limits.Memory > 0 && !p.Guaranteed:
				// Utilisation is measured against the request, so the limit may still rise, as after an OOM kill.
				c.Exclude(Skip(model.CodeHPA, "the %s request is left alone, as HPA %s targets its utilisation and %s", r, hpa.Name, why), r)
				c.RequestHeld[r] = true
			default:
				c.Exclude(Skip(model.CodeHPA, "%s is left alone, as HPA %s targets its utilisation and %s", r, hpa.Name, why), r)
			}
		})
	}
}

// OwedToHPA reports whether a request is below the declared one, on which an HPA's target counts again.
func (c *Change) OwedToHPA(r model.Resource) bool {
	return c.backFor[r] != model.Note{} && !c.Excluded[r] && c.From.Requests.Get(r) < c.Declared.Requests.Get(r)
}

// backForHPA restores a request that the HPA's target was not chosen for.
func backForHPA(p *Proposal) {
	p.each(func(c *Change, r model.Resource) {
		if why := c.backFor[r]; why != (model.Note{}) {
			declared := c.Declared.Requests.Get(r)
			if limit := c.From.Limits.Get(r); limit > 0 {
				p.SetLimit(c, r, max(limit, declared, c.Declared.Limits.Get(r)))
			} else {
				p.SetLimit(c, r, 0)
			}
			p.SetRequest(c, r, declared)
			c.Note(why)
		}
	})
}

// noRaiseUnderHPA spares a Guaranteed pod, whose request must follow its limit after an OOM kill.
func noRaiseUnderHPA(p *Proposal) {
	for _, s := range p.scalers {
		p.each(func(c *Change, r model.Resource) {
			if declared := c.Declared.Requests.Get(r); r == s.Resource && s.Covers(c.Name) && !p.Guaranteed && c.To.Requests.Get(r) > declared {
				p.Cap(c, r, declared, Clamp(model.CodeHPADecouple, "the %s request stops at the declared one, as HPA %s answers load with replicas", r, s.Name))
			}
		})
	}
}

// keepHPAIdle gives each request its part of an idle HPA's need, up to the declared one. The controller
// divides sums, so what one container lacks because it declares too little, the others make up.
func keepHPAIdle(p *Proposal) {
	for _, s := range p.scalers {
		if s.needs == nil {
			continue
		}
		r, why := s.Resource, Clamp(model.CodeHPAIdle, "HPA %s stays at its minimum, so %s is sized to stay under its target of %d%%", s.Name, s.Resource, s.Utilisation)
		var need, from, to model.Amount
		for i := range p.Containers {
			c := &p.Containers[i]
			if !s.Covers(c.Name) {
				continue
			}
			declared := c.Declared.Requests.Get(r)
			own, measured := s.needs[c.Name]
			if !measured {
				own = declared
			}
			if p.Floor(c, r, min(p.nearEnough(r, c.From.Requests.Get(r), own), declared), why); !c.Excluded[r] {
				c.Note(why)
			}
			need, from, to = need+own, from+c.From.Requests.Get(r), to+c.To.Requests.Get(r)
		}
		lacking := p.nearEnough(r, from, need) - to
		for i := range p.Containers {
			if c := &p.Containers[i]; lacking > 0 && s.Covers(c.Name) {
				had := c.To.Requests.Get(r)
				p.Floor(c, r, min(had+lacking, c.Declared.Requests.Get(r)), why)
				lacking -= c.To.Requests.Get(r) - had
			}
		}
	}
}

// nearEnough lets a running request stand that falls short of a need by less than the dead band. The need's margin covers that.
func (p *Proposal) nearEnough(r model.Resource, running, need model.Amount) model.Amount {
	if p.Moment != AtAdmission && running < need && need-running < running*deadBandPercent/100 {
		return running
	}
	return need.RoundUp(r.Step())
}
