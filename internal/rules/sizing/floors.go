package sizing

import (
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// applyFloors covers the cases in which the history, though long enough, understates what is to come.
func applyFloors(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	wholeCycle := p.Config.Strategy == config.StrategyCalibrated && !e.HoursAhead
	if e.Constrained || e.EverConstrained && (p.Guaranteed || wholeCycle || coversHistory(p, &e, model.CPU)) {
		p.Floor(c, model.CPU, c.From.Requests.CPU.Amount(),
			model.Note{Code: model.CodeConstrained, Text: "CPU doesn't shrink, as QoS suppression or a CPU cap may have held it down"})
	}
	allowForNewImage(p, c, e)
	coverUnseenKill(p, c, e)
	for _, r := range model.AllResources {
		known := e.Template.Declared
		// A pod of the template before the raise has nothing to do with it.
		if e.Template.Known && Raised(known, c.Declared, r) || p.Now.Sub(e.Template.Raised[r]) < guard.RaiseStands && !Raised(c.Declared, known, r) {
			p.AtLeast(c, c.Declared, guard.Skip(model.CodeTemplateRaised, "the owner raised %s, which is a floor for 24 hours", r), r)
		}
		if !c.Excluded[r] && p.UnderQuota(r) && RoundRequest(r, e.Usage[r].Highest) > RoundRequest(r, Peak(&e, r)) {
			c.Note(guard.Clamp(model.CodeQuota, "others could take the quota that %s frees, so it covers the whole history", r))
		}
	}
}

// coverUnseenKill is for a container that died between two scrapes. It used its whole limit, though no sample comes near that.
func coverUnseenKill(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	killedAt, _ := p.OOMMemory(c)
	if p.Config.Strategy == config.StrategyCalibrated && model.Bytes(e.Usage[model.Memory].Highest) < killedAt*nearPercent/100 {
		p.Floor(c, model.Memory, min(killedAt, c.Declared.Requests.Memory).Amount(),
			guard.Clamp(model.CodeOOM, "no sample shows the usage that led to the OOM kill, so the memory request stays up"))
	}
}

// Raised reports whether one declared size asks for more of a resource than the
// one before. Removing a limit does.
func Raised(before, after model.Size, r model.Resource) bool {
	from, to := before.Limits.Get(r), after.Limits.Get(r)
	return after.Requests.Get(r) > before.Requests.Get(r) || from > 0 && (to > from || to == 0)
}

// coverStartup requests the CPU that the container has been seen to need in its first minutes.
func coverStartup(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	if e.StartupCPU > 0 && !p.Guaranteed {
		p.Floor(c, model.CPU, RoundRequest(model.CPU, e.StartupCPU), model.Note{Code: model.CodeStartupCPU, Text: "the CPU request covers the start-up"})
	}
}

func keepPeakMemory(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	if !p.Guaranteed && !c.Excluded[model.Memory] && !coversHistory(p, &e, model.Memory) {
		// A settled request has the peak in it already.
		if p.Config.Strategy != config.StrategyCalibrated {
			p.SetRequest(c, model.Memory, max(c.To.Requests.Memory.Amount(), RoundRequest(model.Memory, Peak(&e, model.Memory))))
		}
		c.Note(model.Note{Code: model.CodePeakMemory, Text: "memory stays at its peak, as the pod is a single replica or is never evicted"})
	}
}

// keepAdmissionSize lets an autoscaler, which simulates a move at the running size, find the room that the replacement will need.
func keepAdmissionSize(p *guard.Proposal, c *guard.Change, admission model.Size) {
	for _, r := range model.AllResources {
		p.Floor(c, r, min(c.From.Requests.Get(r), admission.Requests.Get(r)),
			guard.Clamp(model.CodeAutoscaled, "on an autoscaled node, no pod shrinks below its admission size"))
	}
}
