package sizing

import (
	"slices"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// Running sizes a pod on its node, in two steps: it states its Demands on the node's pool, and turns what it is granted into a Target.
type Running struct {
	subject guard.Subject
	// Evidence is what the pod is sized from, and Demands what it asks. Both are parallel to its containers.
	Evidence []model.Evidence
	Demands  []model.PerResource[Demand]
	// Sized is true for a resource that Tare may change in any container, and Spike is the largest among those.
	Sized model.PerResource[bool]
	Spike model.PerResource[model.Amount]

	occasion occasion
	// atBase and atPeak are the pod's sizes for those demands, after the guard rails. Under `calibrated` both are its settled size.
	atBase, atPeak *guard.Proposal
}

// Surroundings is what a running pod's size depends on, beside the pod and its own usage.
type Surroundings struct {
	// Workload gives the evidence of the workload's busiest replica, parallel to the pod's containers.
	Workload func() []model.Evidence
	Replicas int
	// Autoscaled is true if an autoscaler may remove the pod's node.
	Autoscaled bool
}

// NewRunning takes the evidence over.
func NewRunning(s guard.Subject, evidence []model.Evidence, around Surroundings) *Running {
	rn := &Running{subject: s, Evidence: evidence, occasion: occasion{moment: guard.InPlace}}
	if s.FollowsSiblings() {
		for i, busiest := range around.Workload() {
			evidence[i] = asBusyAs(evidence[i], busiest)
		}
	}
	rn.occasion.keepsPeakMemory = KeepsPeakMemory(s, around.Replicas)
	// A settled size is the admission size, unless that covers a start-up or the pod has a history of its own.
	startsUp := slices.ContainsFunc(evidence, func(e model.Evidence) bool { return e.StartupCPU > 0 })
	if around.Autoscaled && (!rn.settled() || startsUp || s.Pod.Lineage().Slot != "") {
		rn.occasion.admission = Admission(s, around.Workload()).Sizes()
	}
	rn.measure()
	return rn
}

func (rn *Running) settled() bool { return rn.subject.Config.Strategy == config.StrategyCalibrated }

func (rn *Running) propose(demand func(i int, r model.Resource) model.Amount) *guard.Proposal {
	o := rn.occasion
	o.demand = demand
	return size(rn.subject, rn.Evidence, o)
}

func (rn *Running) base(i int, r model.Resource) model.Amount { return baseOrPeak(&rn.Evidence[i], r) }
func (rn *Running) peak(i int, r model.Resource) model.Amount { return Peak(&rn.Evidence[i], r) }

// measure runs the guard rails on the base and on the peak. What is left between
// the two results is all that can really change, and only that enters the pool.
func (rn *Running) measure() {
	rn.Demands = make([]model.PerResource[Demand], len(rn.Evidence))
	if rn.settled() {
		rn.atPeak = rn.propose(demands(rn.subject, rn.Evidence)).Guard()
		rn.atBase = rn.atPeak
	} else {
		rn.atBase, rn.atPeak = rn.propose(rn.base).Guard(), rn.propose(rn.peak).Guard()
	}
	for i := range rn.Evidence {
		e, c := &rn.Evidence[i], &rn.atPeak.Containers[i]
		for _, r := range model.AllResources {
			rn.Demands[i][r] = Pinned(c.To.Requests.Get(r))
			if c.KeepsRequest(r) || !e.Sufficient() {
				continue
			}
			rn.Sized[r], rn.Spike[r] = true, max(rn.Spike[r], rn.peak(i, r)-rn.base(i, r))
			switch {
			case rn.settled():
				rn.Demands[i][r] = settled(e, r, c.To.Requests.Get(r))
			case rn.atPeak.Guaranteed, r == model.Memory && rn.occasion.keepsPeakMemory, coversHistory(rn.atPeak, e, r):
			default:
				rn.Demands[i][r] = pooled(e, r, rn.atBase.Containers[i].To.Requests.Get(r), c.To.Requests.Get(r))
			}
		}
	}
}

// Target is the pod's final size, from its part of the node's layout. On a node
// that doesn't fit, rationed holds the requests that there is room for.
func (rn *Running) Target(wanted, rationed []model.Size) *guard.Proposal {
	if rn.settled() && (rationed == nil || slices.EqualFunc(wanted, rationed, func(a, b model.Size) bool { return a.Requests == b.Requests })) {
		return rn.atPeak
	}
	p := rn.propose(func(i int, r model.Resource) model.Amount { return wanted[i].Requests.Get(r) })
	for i := range p.Containers {
		for _, r := range model.AllResources {
			// A request that a rule has bound to an odd size is not to be rounded up again.
			p.SetRequest(&p.Containers[i], r, wanted[i].Requests.Get(r))
		}
	}
	why := model.Note{Code: model.CodeNodeFull, Text: "the node doesn't fit, so it gives up no room and raises share what is free", Skip: true}
	for i, size := range rationed {
		for _, r := range model.AllResources {
			p.Floor(&p.Containers[i], r, size.Requests.Get(r), why)
			p.Cap(&p.Containers[i], r, size.Requests.Get(r), why)
		}
	}
	p.Guard()
	// A request that the pool left at one of its bounds was put there by the rules that made that bound.
	for _, bound := range []*guard.Proposal{rn.atBase, rn.atPeak} {
		for i := range p.Containers {
			c, at := &p.Containers[i], &bound.Containers[i]
			if c.To.Requests.CPU == at.To.Requests.CPU || c.To.Requests.Memory == at.To.Requests.Memory {
				for _, note := range at.Notes {
					c.Note(note)
				}
			}
		}
	}
	return p
}

// pooled is the demand of a container that shares its node's pool, from the requests that the rules give for its base and its peak.
func pooled(e *model.Evidence, r model.Resource, atBase, atPeak model.Amount) Demand {
	d := Demand{Base: unrounded(r, baseOrPeak(e, r), atBase), Peak: unrounded(r, Peak(e, r), atPeak), Min: min(atBase, atPeak), Max: atPeak}
	if atBase >= atPeak {
		// Its request is the same at either end, so it has no spike to make room for.
		d.Base = min(d.Base, d.Peak)
		d.Peak = d.Base
	}
	return d
}

// unrounded is the measured value if no rule moved it, since rounding comes last; else the guarded one.
func unrounded(r model.Resource, measured, guarded model.Amount) model.Amount {
	if RoundRequest(r, measured) == guarded {
		return measured
	}
	return guarded
}

// settled is the demand of a container under `calibrated`, from the request that the rules give. It needs all of one that a rule has moved.
func settled(e *model.Evidence, r model.Resource, request model.Amount) Demand {
	d, u := Pinned(request), &e.Usage[r]
	d.Base, d.Expected = min(baseOrPeak(e, r), request), min(max(baseOrPeak(e, r), u.Expected), request)
	if u.Request > 0 && request == RoundRequest(r, u.Request) {
		d.Need = u.Need
	}
	return d
}
