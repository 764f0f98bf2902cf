package power

import (
	"math"
	"slices"
	"strings"
	"time"
)

// Uncapped is the cap, in percent, that leaves a GPU its full power.
const Uncapped = 100

// capCost is how much longer work takes under a cap. Both are percentages.
type capCost struct{ limit, slowdown float64 }

// capCosts has, for the V100 and the A40, the slowdown that 9 in 10 training runs stay within, as measured by Zeus (You, Chung
// and Chowdhury, NSDI 2023). The A40's point at 92% is left out as noise: it is slower than that at 83%.
// For the A100 it has the slowest of three scientific codes, from giordano/gpu-power-frequency-benchmarks.
var capCosts = map[string][]capCost{
	"v100": {{90, 2.9}, {80, 6.7}, {70, 11.6}, {60, 21}},
	"a40":  {{83.3, 3.4}, {75, 6.2}, {66.7, 10.7}, {58.3, 29.7}},
	"a100": {{83.3, 4}, {66.7, 14}, {58.3, 24}},
}

// DefaultCap is the lowest cap at which most work on a model of GPU takes at most slowdown percent longer.
// A model that was never measured gets the highest cap of those that were.
func DefaultCap(gpuModel string, slowdown float64) (percent float64) {
	for word := range strings.FieldsSeq(fold(gpuModel)) {
		if costs, measured := capCosts[word]; measured {
			return capWithin(costs, slowdown)
		}
	}
	for _, costs := range capCosts {
		percent = max(percent, capWithin(costs, slowdown))
	}
	return percent
}

func capWithin(costs []capCost, slowdown float64) float64 {
	above := capCost{Uncapped, 0}
	for _, c := range costs {
		if slowdown < c.slowdown {
			return math.Ceil(above.limit - (above.limit-c.limit)*(slowdown-above.slowdown)/(c.slowdown-above.slowdown))
		}
		above = c
	}
	return math.Ceil(above.limit)
}

// Tenant is a pod on a GPU.
type Tenant struct {
	// Standard is true only for a pod that is known not to need full power.
	Standard bool
	// Pace is nil unless the pod names a progress counter.
	Pace *Pace
}

// GPUCap is the cap, in percent, that a GPU's pods allow. On a shared GPU a counter follows the neighbours' load, so it is not used.
func GPUCap(gpuModel string, slowdown float64, tenants []Tenant) float64 {
	switch {
	case len(tenants) == 0 || slices.ContainsFunc(tenants, func(t Tenant) bool { return !t.Standard }):
		return Uncapped
	case len(tenants) > 1 || tenants[0].Pace == nil:
		return DefaultCap(gpuModel, slowdown)
	case tenants[0].Pace.blind:
		// What the counter has shown to be too slow still is.
		return max(DefaultCap(gpuModel, slowdown), tenants[0].Pace.floor)
	}
	return tenants[0].Pace.limit()
}

const (
	// A trial lasts at least this long, and for so many counts that one more or less is 1% of the rate.
	leastTrial  = time.Minute
	leastCounts = 100
	// leastJitters does the same for a counter that moves in batches, or pauses.
	leastJitters = 50
	capStep      = 5
	// lowestCap is where the measured GPUs begin to use more energy for the same work.
	lowestCap = 50
	// baselineLife is how long a rate at full power is trusted, since a job's work changes as it goes.
	baselineLife = 30 * time.Minute
)

// Pace finds a pod's cap from its progress counter. It times the pod at full power, lowers the cap by a step after each trial
// that was fast enough, and raises it for good after one that was not. The zero value has seen nothing yet.
type Pace struct {
	// since and from are the time and the count at which the trial began. last is the latest count.
	since      time.Time
	from, last float64
	// read is when the counter was last read, and moved when it had last risen.
	read, moved time.Time
	// jitter is the most counts by which a reading has strayed from its trial's rate. Each baseline halves it, so a single pause fades.
	jitter float64
	// baseline is the counts a second at full power, or 0 while that is being timed. It took trial, and ended at timed.
	// trial is 0 until the counter has moved.
	baseline float64
	trial    time.Duration
	timed    time.Time
	// percent is the cap on trial, and floor the lowest that has not failed since the baseline.
	percent, floor float64
	blind          bool
}

func (p *Pace) limit() float64 {
	if p.baseline == 0 {
		return Uncapped
	}
	return p.percent
}

// Missed is the pace after the counter could not be read. The search begins anew once it can.
func (p Pace) Missed() Pace { return Pace{blind: true, floor: p.floor} }

// Observed is the pace after a reading of the counter, for a pod that may take slowdown percent longer.
func (p Pace) Observed(at time.Time, count float64, gpuModel string, slowdown float64) Pace {
	elapsed, done := at.Sub(p.since), count-p.from
	if p.since.IsZero() || count < p.last {
		return Pace{since: at, from: count, last: count, floor: p.floor}
	}
	if p.trial > 0 && elapsed > 0 {
		p.jitter = max(p.jitter, math.Abs(count-p.last-done*at.Sub(p.read).Seconds()/elapsed.Seconds()))
	}
	if count > p.last {
		p.moved = at
	}
	p.read, p.last = at, count
	switch {
	case p.trial == 0:
		// The clock starts only once the counter has moved, or a slow start would pass for the pod's full speed.
		if done > 0 {
			p.trial = leastTrial
		}
	case p.baseline == 0 && at.Sub(p.moved) > leastTrial:
		// So would a stall.
		p.trial, p.jitter = 0, 0
	case elapsed < p.trial || p.baseline == 0 && done < max(leastCounts, leastJitters*p.jitter):
		return p
	case p.baseline == 0:
		p.baseline, p.trial, p.timed, p.floor = done/elapsed.Seconds(), elapsed, at, lowestCap
		p.jitter /= 2
		if p.percent == 0 {
			p.percent = DefaultCap(gpuModel, slowdown)
		}
	case p.baseline*p.trial.Seconds() < leastJitters*p.jitter/2:
		// The baseline was too short to show how uneven the counter is. The margin keeps a like jitter from doing this again.
		p.baseline, p.trial = 0, leastTrial
	case done/elapsed.Seconds() > p.baseline*(1+slowdown/100):
		// No cap speeds a pod up: it was timed while it warmed up, or its work has changed.
		p.baseline, p.trial = 0, leastTrial
	case done/elapsed.Seconds()*(1+slowdown/100) < p.baseline:
		p.percent = min(p.percent+capStep, Uncapped)
		p.floor = p.percent
	default:
		p.percent = max(p.percent-capStep, p.floor)
	}
	if p.baseline > 0 && at.Sub(p.timed) >= baselineLife {
		p.baseline, p.trial = 0, leastTrial
	}
	p.since, p.from = at, count
	return p
}
