// Package sizing is the way from a container's usage to its size; the function size is the formula.
// It is pure, and shared so that plans, scans and admission use the same rules.
package sizing

import (
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// occasion is what sets the sizes of one pod apart: the one it is admitted at, runs at, or could be given in Git.
type occasion struct {
	moment guard.Moment
	// demand is the usage to cover in the i-th container. It is the highest ever for a static size, and else the request that
	// `calibrated` has settled on. The other strategies give a new pod its peak, and a running one its base with a share of the node's pool.
	demand func(i int, r model.Resource) model.Amount
	// starting is true if the pod has its start-up before it.
	starting        bool
	keepsPeakMemory bool
	// admission is set on an autoscaled node, where no pod shrinks below it.
	admission []model.Size
}

// size is the formula. It proposes requests and limits for a pod, whose containers evidence is parallel to. Guard then has the last word.
//
// Take a container that declares 1000m and 1 GiB, with limits of 2000m and 2 GiB. Its forecast has settled on 240.2m and 300 MiB,
// and the most that it has ever used is 410m and 350 MiB.
//
//	A new pod                                    241m, 300 MiB   the settled request, rounded up
//	One under a quota, or without a forecast     410m, 350 MiB   the most in the history
//	The same, if it needs 900m to start          900m, 350 MiB
//
// In each case the CPU limit goes, and the memory limit stays at 2 GiB.
func size(s guard.Subject, evidence []model.Evidence, o occasion) *guard.Proposal {
	p := guard.Propose(s, o.moment)
	for i, e := range evidence {
		c := &p.Containers[i]
		c.AllIncidents, c.InUse = c.AllIncidents.Merge(e.Incidents, s.Now), model.Bytes(max(e.Usage[model.Memory].LastHour, 0))

		var request model.PerResource[model.Amount]
		for _, r := range model.AllResources {
			demand := o.demand(i, r)
			if coversHistory(p, &e, r) {
				demand = max(demand, e.Usage[r].Highest)
			}
			request[r] = RoundRequest(r, demand)
		}

		switch {
		case e.Insufficient.Code == model.CodeShortHistory && o.moment == guard.AtAdmission && !p.Guaranteed:
			raiseOnly(p, c, e, request)
		case !e.Sufficient():
			leave(p, c, e.Insufficient, model.CPU, model.Memory)
		case p.Guaranteed:
			sizeGuaranteed(p, c, e)
		default:
			p.SetRequest(c, model.CPU, request[model.CPU])
			p.SetRequest(c, model.Memory, request[model.Memory])
			removeCPULimit(p, c)
			setMemoryLimit(p, c, e)
			applyFloors(p, c, e)
		}
		leaveWithoutInputs(p, c, e)

		if o.starting {
			coverStartup(p, c, e)
		}
		if o.keepsPeakMemory && e.Sufficient() {
			keepPeakMemory(p, c, e)
		}
		if o.admission != nil && e.Sufficient() {
			keepAdmissionSize(p, c, o.admission[i])
		}
	}
	return p
}
