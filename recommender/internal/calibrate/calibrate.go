// Package calibrate compares each node's plan with the usage that followed, and
// finds the least headroom that would have kept overload within the stated risk.
package calibrate

import (
	"hash/fnv"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// Usage is the recent samples of all containers.
type Usage struct {
	// Span is covered by the samples, one for each Step.
	Span model.Span
	Step time.Duration
	// Of gives a container's samples by its ID; nil if it has none.
	Of func(id uint64) []model.Sample
}

// ID names a container in a forecast, in less room than its key.
func ID(key model.SeriesKey) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key.Namespace + "/" + key.Pod + "/" + key.Container))
	return hash.Sum64()
}

// Run is the calibration of one recommender run.
type Run struct {
	state  model.Calibration
	config *config.Sizing
	risks  model.PerResource[model.RiskStatus]
}

// Begin settles the earlier runs' forecasts against the usage since. It takes the state over, and changes it.
func Begin(state model.Calibration, usage Usage, at time.Time, cfg *config.Sizing) *Run {
	run := &Run{state: state, config: cfg}
	for _, r := range model.AllResources {
		run.state.Periods[r] = slices.DeleteFunc(run.state.Periods[r], func(p model.Period) bool { return len(p.Bins) != binCount })
	}
	run.settle(usage)
	run.state.Pending = slices.DeleteFunc(run.state.Pending, func(f model.Forecasts) bool { return !f.At.Before(at) })
	run.state.Pending = append(run.state.Pending, model.Forecasts{At: at})
	for _, r := range model.AllResources {
		periods := slices.DeleteFunc(run.state.Periods[r], func(p model.Period) bool { return at.Sub(p.Start) > longestMemory })
		if run.state.Periods[r] = periods; state.Strategy != cfg.Strategy {
			for i := range periods {
				periods[i].Observed, periods[i].Overloaded = 0, 0
			}
		}
		run.risks[r] = promise(periods, at, cfg.Risk[r], cfg.MinHistory)
		run.risks[r].Calibrated = run.risks[r].Calibrated && cfg.Strategy == config.StrategyCalibrated && cfg.Evict
	}
	run.state.Strategy = cfg.Strategy
	return run
}

// Strategy is the configured one. Calibrated is peak for a resource whose evidence is still short.
func (run *Run) Strategy(r model.Resource, demands []sizing.Demand) sizing.Sharing {
	switch {
	case run.risks[r].Calibrated:
		return sizing.Calibrated(r, demands, run.risks[r].Multiplier)
	case run.config.Strategy == config.StrategyMaxSpike:
		return sizing.MaxSpike(r, demands)
	}
	return sizing.AllSpikes(r, demands)
}

// Pool is one node's plan for one resource. The lists are parallel.
type Pool struct {
	Containers []uint64
	Demands    []sizing.Demand
	// Wanted is what Strategy gave, and Granted what the node had room for.
	Wanted, Granted []model.Amount
}

// Record notes a pool, for later runs to compare with its usage. It does so under every
// strategy, so that overload is always known and a switch to calibrated needs no wait.
func (run *Run) Record(r model.Resource, pool Pool) {
	f := model.Forecast{Containers: make([]uint64, 0, len(pool.Demands)), Requests: make([]model.Amount, 0, len(pool.Demands))}
	for i, d := range pool.Demands {
		if d.Pooled {
			f.Containers, f.Requests = append(f.Containers, pool.Containers[i]), append(f.Requests, pool.Granted[i])
		}
	}
	if len(f.Containers) == 0 {
		return
	}
	// Measuring residuals from the real plan takes in rounding, floors and slack, so the promise is about that plan.
	outlook := sizing.OutlookOf(r, pool.Demands)
	origin, multiplier := outlook.Centre, 0.0
	if p := run.risks[r]; p.Calibrated {
		origin, multiplier = sizing.PooledTotal(pool.Demands, pool.Wanted), p.Multiplier
		f.Capped = float64(max(outlook.Need(multiplier)-origin, 0)) / float64(outlook.Scale)
	}
	f.Scale = outlook.Scale
	f.Lead = multiplier + float64(sizing.PooledTotal(pool.Demands, pool.Granted)-origin)/float64(outlook.Scale)
	forecasts := &run.state.Pending[len(run.state.Pending)-1]
	forecasts.Nodes[r] = append(forecasts.Nodes[r], f)
}

// Risks is the risk asked for beside the overload seen.
func (run *Run) Risks() model.PerResource[model.RiskStatus] { return run.risks }

// State is for the next run's Begin.
func (run *Run) State() model.Calibration { return run.state }
