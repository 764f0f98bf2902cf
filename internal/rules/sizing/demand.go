package sizing

import (
	"slices"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

var leastRequest = model.PerResource[model.Amount]{
	model.CPU:    model.Millicores(10).Amount(),
	model.Memory: (16 * model.MiB).Amount(),
}

// RoundRequest is the last step to a request: rounded up, and no lower than the floor.
func RoundRequest(r model.Resource, a model.Amount) model.Amount {
	return max(a, leastRequest[r]).RoundUp(r.Step())
}

// Base is the 75th percentile of demand, interpolated as quantile_over_time does, or Missing.
func Base(samples []model.Sample, r model.Resource) model.Amount {
	values := make([]model.Amount, 0, model.MinutesPerHour)
	for _, s := range samples {
		if d := s.Demand(r); d != model.Missing {
			values = append(values, d)
		}
	}
	if len(values) == 0 {
		return model.Missing
	}
	slices.Sort(values)
	// The rank is counted in quarters, which keeps the interpolation in integers.
	rank := 3 * (len(values) - 1)
	low, high := values[rank/4], values[(rank+3)/4]
	return low + ((high-low)*model.Amount(rank%4)+3)/4
}

// WithPeaks completes an estimate that has its base and last hour, from the maxima of this clock hour on earlier days and of all hours.
func WithPeaks(u model.Estimate, sameHour, allHours model.Amount) model.Estimate {
	u.SameHour = sameHour
	u.Peak = max(u.Base, u.LastHour, sameHour)
	u.Highest = max(u.Peak, allHours)
	return u
}

// Peak is the demand to cover this hour. If no earlier day shows this hour, the
// history's maximum stands in, since a gap is not zero usage.
func Peak(e *model.Evidence, r model.Resource) model.Amount {
	if e.Usage[r].SameHour == model.Missing {
		return e.Usage[r].Highest
	}
	return e.Usage[r].Peak
}

// baseOrPeak is the base, or the peak for a container with no sample in the base's window.
func baseOrPeak(e *model.Evidence, r model.Resource) model.Amount {
	if base := e.Usage[r].Base; base != model.Missing {
		return base
	}
	return Peak(e, r)
}

// asBusyAs gives a pod the demand of its workload's busiest replica, from which it may have to take over.
func asBusyAs(pod, workload model.Evidence) model.Evidence {
	for _, r := range model.AllResources {
		u := workload.Usage[r]
		u.Used = pod.Usage[r].Used
		pod.Usage[r] = u
	}
	pod.Constrained, pod.EverConstrained = workload.Constrained, workload.EverConstrained
	return pod
}

// MayFollowForecast reports whether a request may be below the most in the history. Room that a pod gives up is taken by others,
// on its node and in a quota. So it must be able to grow again, and to move if its size looks only hours ahead.
func MayFollowForecast(p *guard.Proposal, r model.Resource, hoursAhead bool) bool {
	return !p.UnderQuota(r) && p.Resizable(r) && (!hoursAhead || p.Movable())
}

// coversHistory reports whether a request must cover the most in the history.
func coversHistory(p *guard.Proposal, e *model.Evidence, r model.Resource) bool {
	if p.Config.Strategy != config.StrategyCalibrated {
		return p.UnderQuota(r)
	}
	return e.Usage[r].Request == 0 || !MayFollowForecast(p, r, e.HoursAhead)
}

// KeepsPeakMemory reports whether a pod must not be among the kubelet's first victims: those above their request.
func KeepsPeakMemory(s guard.Subject, replicas int) bool {
	return replicas <= 1 || s.Ranking(replicas) == model.RankNoEviction
}
