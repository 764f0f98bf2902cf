package sizing

import (
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// allowForNewImage lets an unproven image have the requests that were learned from the one before, until its pods give cause
// for doubt. A request can be given back then. A kill or throttling can't, so no limit is tightened on another image's evidence.
func allowForNewImage(p *guard.Proposal, c *guard.Change, e model.Evidence) {
	other := e.Template.Image != "" && c.Image != "" && c.Image != e.Template.Image
	if !e.NewImage && !other {
		return
	}
	switch doubt := e.Template.Trial.Doubt; {
	case doubt != "":
		why := guard.Skip(model.CodeNewImage, "the declared size is back while the new image gathers evidence, since %s", doubt)
		// The pods that a rollout has yet to replace need no more than they have.
		if p.AtLeast(c, c.From, why, model.CPU, model.Memory); !other {
			p.AtLeast(c, c.Declared, why, model.CPU, model.Memory)
		}
	case p.Config.HoldNewImages:
		p.AtLeast(c, c.From, guard.Skip(model.CodeNewImage, "nothing shrinks until the new image has evidence of its own"), model.CPU, model.Memory)
	default:
		why := guard.Clamp(model.CodeNewImage, "no limit is tightened until the new image has evidence of its own")
		p.AtLeast(c, model.Size{Limits: c.From.Limits}, why, model.CPU, model.Memory)
	}
}
