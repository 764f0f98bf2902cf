package sizing

import (
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

var leastRequest = model.PerResource[model.Amount]{
	model.CPU:    model.Millicores(10).Amount(),
	model.Memory: (16 * model.MiB).Amount(),
}

// Finish is the last step to a request: rounded up, and no lower than the floor.
func Finish(r model.Resource, a model.Amount) model.Amount {
	return max(a, leastRequest[r]).RoundUp(r.Step())
}

// Peak is the demand to cover this hour. If no earlier day shows this hour, the
// history's maximum stands in, since a gap is not zero usage.
func Peak(e *model.Evidence, r model.Resource) model.Amount {
	if e.Usage[r].SameHour == model.Missing {
		return e.Usage[r].Week
	}
	return e.Usage[r].Peak
}

// CoversHistory reports whether a request must hold at any hour of the history. Room that a pod gives
// up is taken by others, on its node and in a quota, so it shrinks further only if it could get that back.
func CoversHistory(p *guard.Proposal, r model.Resource) bool {
	return p.UnderQuota(r) || p.Config.Strategy == config.StrategyCalibrated && (!p.Movable() || !p.Resizable(r))
}
