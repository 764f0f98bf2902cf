package calibrate

import (
	"iter"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

const (
	periodLength = 6 * time.Hour
	// remembered has every weekday in it.
	remembered = 7 * 24 * time.Hour
	// carried is how long a sample stands for, where scrapes are slower than the step.
	carried = 5 * time.Minute
)

// Usage is the recent samples on a cluster's nodes.
type Usage struct {
	// Span is covered by the samples, one for each Step.
	Span model.Span
	Step time.Duration
	// Nodes yields what each node has for pods, with the samples of each of its containers.
	Nodes iter.Seq2[model.Resources, [][]model.Sample]
}

// Observe counts the node-minutes that no run has seen yet. It does so under every strategy, so that saturation is always known.
func Observe(c *model.Calibration, usage Usage, strategy string) {
	if c.Strategy != strategy {
		c.Strategy, c.Periods = strategy, nil
	}
	c.Periods = slices.DeleteFunc(c.Periods, func(p model.Period) bool { return usage.Span.To.Sub(p.Start) > remembered })
	if !usage.Span.To.After(c.Through) {
		return
	}
	if start := usage.Span.To.Truncate(periodLength); len(c.Periods) == 0 || c.Periods[len(c.Periods)-1].Start.Before(start) {
		c.Periods = append(c.Periods, model.Period{Start: start})
	}
	period, minutes := &c.Periods[len(c.Periods)-1], int64(usage.Step/time.Minute)
	steps := int(usage.Span.To.Sub(usage.Span.From) / usage.Step)
	first := steps - int(min(usage.Span.To.Sub(c.Through)/usage.Step, time.Duration(steps)))
	for allocatable, containers := range usage.Nodes {
		for step := first; step < steps; step++ {
			var demand model.PerResource[model.Amount]
			for _, samples := range containers {
				for _, r := range model.AllResources {
					demand[r] += usage.demand(samples, r, step)
				}
			}
			if demand[model.Memory] == 0 {
				continue
			}
			period.Observed += minutes
			for _, r := range model.AllResources {
				if demand[r] > allocatable.Get(r) {
					period.Saturated[r] += minutes
				}
			}
		}
	}
	c.Through = usage.Span.To
}

// demand is a container's in one step; 0 without a sample.
func (u *Usage) demand(samples []model.Sample, r model.Resource, step int) model.Amount {
	for at := step; at >= 0 && at < len(samples) && time.Duration(step-at)*u.Step < carried; at-- {
		if demand := samples[at].Demand(r); demand != model.Missing {
			return demand
		}
	}
	return 0
}

// Risks is the risk asked for beside the saturation seen.
func Risks(c *model.Calibration, cfg *config.Sizing) (risks model.PerResource[model.RiskStatus]) {
	for _, r := range model.AllResources {
		var observed, saturated int64
		for _, p := range c.Periods {
			observed, saturated = observed+p.Observed, saturated+p.Saturated[r]
		}
		risks[r] = model.RiskStatus{
			Risk: cfg.Risk[r], NeededHours: neededHours(r, cfg.Risk[r], cfg.Evict),
			ObservedHours: float64(observed) / 60, Saturated: float64(saturated) / float64(max(observed, 1)),
		}
		if level := c.Levels[r]; cfg.Strategy == config.StrategyCalibrated {
			risks[r].Calibrated, risks[r].Level, risks[r].EvidenceHours = level.Found, float64(level.Number), level.NodeHours
		}
	}
	return risks
}
