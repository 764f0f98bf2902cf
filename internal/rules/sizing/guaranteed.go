package sizing

import (
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

const (
	// burstFactor is the room that a lowered CPU limit leaves above the highest rate. That
	// rate is a mean over minutes, and the kernel enforces the limit every 100 ms.
	burstFactor = 4
	// mostThrottled is the share of CFS periods, in millionths, from which a CPU limit counts as being hit.
	mostThrottled = 10_000
)

// sizeGuaranteed is the rule for a pod whose requests must equal its limits, so that it shrinks only if those may be tightened.
func sizeGuaranteed(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	if !p.TightensLimits() {
		why := guard.Skip(model.CodeGuaranteed, "a Guaranteed pod can't shrink without a lower limit")
		leave(p, c, why, model.CPU)
		p.RestoreLimit(c, model.Memory)
		if setMemoryLimit(p, c, e); !c.Changes(model.Memory) {
			c.Exclude(why, model.Memory)
		}
		return
	}
	c.Note(guard.Clamp(model.CodeGuaranteed, "the pod stays Guaranteed, so it is sized for the whole history"))
	p.SetRequest(c, model.CPU, guaranteedCPU(c, e))
	setMemoryLimit(p, c, e)
	applyFloors(p, c, e)
}

// guaranteedCPU is a request that is also the limit, which a restarted container must start under.
func guaranteedCPU(c *guard.Change, e model.Evidence) model.Amount {
	declared := c.Declared.Limits.CPU
	var why string
	switch {
	case declared%model.Core == 0:
		why = "the kubelet may give whole cores to the pod alone"
	case !e.ThrottlingKnown:
		why = "Prometheus has no container_cpu_cfs_throttled_periods_total to show its bursts"
	case e.Throttled >= mostThrottled:
		why = "the container has been throttled"
	case !e.CoversLimit:
		why = "the history is too short to lower it"
	default:
		return min(RoundRequest(model.CPU, max(burstFactor*e.Usage[model.CPU].Highest, e.StartupCPU)), declared.Amount())
	}
	c.Note(guard.Clamp(model.CodeLimitKept, "the CPU limit is as declared, since %s", why))
	return declared.Amount()
}
