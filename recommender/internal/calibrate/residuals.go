package calibrate

import (
	"math"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const (
	periodLength = 6 * time.Hour
	// A week of residuals has every weekday in it. A small cluster goes further back, until it has enough.
	usualMemory   = 7 * 24 * time.Hour
	longestMemory = 4 * usualMemory
	// trialMinutes is how long usage takes to become a new trial: the window of its rate, and the usual time between runs.
	trialMinutes = 5
	// deviations is how many standard deviations the overload aimed for is below the
	// risk, so that chance in the residuals on record seldom breaks the promise.
	deviations = 2
)

// The bins are of asinh(residual), so they are 0.01 wide near 0 and 1% wide far from it.
// They run from about -4 to 4,000. They are stored, so a change must also change binCount.
const (
	binWidth  = 0.01
	lowestBin = -210
	binCount  = 1110
)

func add(p *model.Period, residual float64, overloaded bool, minutes int64) {
	bin := min(max(math.Ceil(math.Asinh(residual)/binWidth)-lowestBin, 0), binCount-1)
	p.Bins[int(bin)] += int32(minutes)
	p.Minutes += minutes
	if p.Observed += minutes; overloaded {
		p.Overloaded += minutes
	}
}

// allowed is how many of so many minutes may lie above the multiplier.
func allowed(minutes int64, risk float64) float64 {
	expected := risk * float64(minutes) / trialMinutes
	return trialMinutes * (expected - deviations*math.Sqrt(expected))
}

// neededMinutes is the least evidence for which one trial is allowed.
func neededMinutes(risk float64) float64 {
	root := deviations/2.0 + math.Sqrt(deviations*deviations/4.0+1)
	return trialMinutes * root * root / risk
}

// promise finds the multiplier for a risk, from the residuals of all nodes together.
func promise(periods []model.Period, at time.Time, risk float64, leastSpan time.Duration) model.RiskStatus {
	var minutes, observed, overloaded int64
	first := len(periods)
	for i, p := range slices.Backward(periods) {
		recent := at.Sub(p.Start) <= usualMemory
		if !recent && float64(minutes) >= neededMinutes(risk) {
			break
		}
		if first, minutes = i, minutes+p.Minutes; recent {
			observed, overloaded = observed+p.Observed, overloaded+p.Overloaded
		}
	}
	result := model.RiskStatus{
		Risk: risk, EvidenceHours: float64(minutes) / 60, NeededHours: neededMinutes(risk) / 60,
		ObservedHours: float64(observed) / 60, Overload: float64(overloaded) / float64(max(observed, 1)),
	}
	// However many the nodes, a night's residuals say nothing of the day. The first period may have been short.
	if result.EvidenceHours >= result.NeededHours && time.Duration(len(periods)-1)*periodLength >= leastSpan.Truncate(periodLength) {
		result.Calibrated, result.Multiplier = true, quantile(periods[first:], allowed(minutes, risk))
	}
	return result
}

// quantile is the least residual, rounded up, that has no more than so many minutes above it.
func quantile(periods []model.Period, above float64) float64 {
	bin := binCount - 1
	for ; bin > 0; bin-- {
		for i := range periods {
			above -= float64(periods[i].Bins[bin])
		}
		if above < 0 {
			break
		}
	}
	return math.Sinh(float64(bin+lowestBin) * binWidth)
}
