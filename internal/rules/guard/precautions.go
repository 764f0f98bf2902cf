package guard

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// precautions adjust what is proposed, for the workload's sake. Later ones have the last word.
var precautions = []func(*Proposal){
	noRaiseUnderHPA, keepReadRequests, warmingUp, resizedByHand, rolledBack, keepHealed, killedByNode,
	userBounds, keepLimits, keepHPAIdle, backForHPA, keepDeclaredLimits, aboveCeiling, withinNode, withinQuota,
}

// keepReadRequests holds a request from which the process may size its heap, cache or threads. Its usage would follow
// the request, and the next request its usage. In a Guaranteed pod the request still rises with the limit.
func keepReadRequests(p *Proposal) {
	p.each(func(c *Change, r model.Resource) {
		if !c.ReadsRequest[r] {
			return
		}
		declared, why := c.Declared.Requests.Get(r), Skip(model.CodeRequestKept, "the process reads its %s request, which stays as declared", r)
		if p.Floor(c, r, declared, why); !p.Guaranteed {
			p.Cap(c, r, declared, why)
		}
	})
}

// warmingUp waits out a start, in which a pod often needs the most.
func warmingUp(p *Proposal) {
	if p.Moment != InPlace || !p.Pod.ReadySince.IsZero() && p.Now.Sub(p.Pod.ReadySince) >= p.Config.StartupGrace {
		return
	}
	p.ShrinkNothing(Skip(model.CodeWarmingUp, "nothing shrinks until the pod has been Ready for %s", p.Config.StartupGrace))
}

// RaiseStands is how long a raise by a person stands. They may know of load that history doesn't show yet.
const RaiseStands = 24 * time.Hour

func resizedByHand(p *Proposal) {
	if p.Moment != InPlace || p.Now.Sub(p.Pod.ResizedByHand) >= RaiseStands {
		return
	}
	p.ShrinkNothing(Skip(model.CodeResizedByHand, "someone else resized the pod, so nothing shrinks for 24 hours"))
}

// killedByNode answers the OOM kill of a container without a limit. Its node ran out of memory, which only a request reserves.
func killedByNode(p *Proposal) {
	for i := range p.Containers {
		c := &p.Containers[i]
		if c.Declared.Limits.Memory == 0 && slices.ContainsFunc(c.AllIncidents.Kills, func(k model.Kill) bool {
			return k.Limit == 0 || k.Limit >= p.MaxRequests.Memory && p.MaxRequests.Memory > 0
		}) {
			p.Floor(c, model.Memory, c.Declared.Requests.Memory.Amount(),
				Clamp(model.CodeOOM, "the container was OOM-killed without a limit, so it requests no less memory than it declares"))
		}
	}
}

func rolledBack(p *Proposal) {
	p.each(func(c *Change, r model.Resource) {
		if hold := c.AllIncidents.RollbackHold; !hold.Until.IsZero() {
			p.AtLeast(c, hold.Size, Skip(model.CodeRolledBack, "the last good size is held until %s: %s", hold.Until.UTC().Format("2006-01-02 15:04 MST"), hold.Reason), r)
		}
	})
}

// keepHealed stops a plan that was made before an OOM kill from taking the raise back.
func keepHealed(p *Proposal) {
	for i := range p.Containers {
		c := &p.Containers[i]
		killedAt, _ := p.OOMMemory(c)
		if least := min(LimitFactor*killedAt, c.From.Limits.Memory); c.To.Limits.Memory > 0 && c.To.Limits.Memory < least {
			p.ChangeLimit(c, model.Memory, least.Amount(), Clamp(model.CodeOOM, "the memory limit stays up after an OOM kill at %s", killedAt))
		}
	}
}

func userBounds(p *Proposal) {
	p.each(func(c *Change, r model.Resource) {
		if least := c.bounds.Min.Get(r); least > 0 {
			p.Floor(c, r, least, Clamp(model.CodeBound, "the %s request is at its set minimum of %s", r, r.Format(least)))
		}
		if most := c.bounds.Max.Get(r); most > 0 {
			p.Cap(c, r, most, Clamp(model.CodeBound, "the %s request is at its set maximum of %s", r, r.Format(most)))
		}
	})
}

// withinNode gives up raises that no node has room for, since the pod would stay Pending.
func withinNode(p *Proposal) {
	for _, r := range model.AllResources {
		if room := p.MaxRequests.Get(r); room > 0 {
			if excess := p.Pod.Footprint(p.Sizes()).Get(r) - room; excess > 0 {
				p.takeBackRequests(r, excess, Clamp(model.CodeNodeSize, "the %s request stops at the %s that a node has room for", r, r.Format(room)))
			}
		}
	}
}

// takeBackRequests undoes raises, up to the given amount in all.
func (p *Proposal) takeBackRequests(r model.Resource, excess model.Amount, why model.Note) {
	for i := range p.Containers {
		c := &p.Containers[i]
		// A request that is added can't go back to none, or the API server would copy the limit into it.
		request := c.To.Requests.Get(r)
		if taken := min(request-max(c.From.Requests.Get(r), r.Step()), excess); taken > 0 {
			p.Cap(c, r, request-taken, why)
			excess -= taken
		}
	}
}
