package sizing

import (
	"slices"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// demands gives the usage that a new pod is to cover under the strategy.
func demands(s guard.Subject, evidence []model.Evidence) func(int, model.Resource) model.Amount {
	return func(i int, r model.Resource) model.Amount {
		if s.Config.Strategy == config.StrategyCalibrated {
			return evidence[i].Usage[r].Request
		}
		return Peak(&evidence[i], r)
	}
}

// Hourly is a workload's size for this hour, its start-up aside. evidence is parallel to the pod's containers.
func Hourly(s guard.Subject, evidence []model.Evidence) *guard.Proposal {
	return forUnknownNode(size(s, evidence, occasion{moment: guard.AtAdmission, demand: demands(s, evidence)})).Guard()
}

// Admission sizes a pod that is being created: the hourly size, and enough to start.
func Admission(s guard.Subject, evidence []model.Evidence) *guard.Proposal {
	return forUnknownNode(size(s, evidence, occasion{moment: guard.AtAdmission, demand: demands(s, evidence), starting: true})).Guard()
}

// Static is a workload's size for any hour of any day. For a DaemonSet, s.MaxRequests is that of its smallest node.
func Static(s guard.Subject, evidence []model.Evidence) *guard.Proposal {
	s.Supposed, evidence = max(s.Supposed, guard.AsInGit), slices.Clone(evidence)
	for i, e := range evidence {
		evidence[i].Constrained = e.Constrained || e.EverConstrained
	}
	highest := func(i int, r model.Resource) model.Amount { return evidence[i].Usage[r].Highest }
	return forSmallestNode(size(s, evidence, occasion{moment: guard.AtAdmission, demand: highest})).Guard()
}
