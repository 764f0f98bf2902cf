package sizing

import (
	"math"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// mostPeaks is how many times its peak a container may get. Usage can beat a week's record, so some risks need more than the peak.
const mostPeaks = 2

// slackPercent is how far a pool's total may stray above its need before requests
// move. It is the applier's dead band, taken over the node.
const slackPercent = 10

// Outlook is where a pool's usage is expected next, and how far it tends to stray from that.
type Outlook struct{ Centre, Scale model.Amount }

// OutlookOf works from the pooled containers alone, so it holds whichever pods share a
// node. Their swings add as independent ones would; the multiplier measures how far they aren't.
func OutlookOf(r model.Resource, demands []Demand) Outlook {
	var bases, latest model.Amount
	var week, sameHour, lastHour float64
	square := func(a model.Amount) float64 { return float64(a) * float64(a) }
	for _, d := range demands {
		if d.Pooled {
			bases, latest = bases+d.Base, latest+d.Latest
			week, sameHour, lastHour = week+square(d.Swing.Week), sameHour+square(d.Swing.SameHour), lastHour+square(d.Swing.LastHour)
		}
	}
	// The last hour weighs as much as both views of the week, and a rise under way may go on.
	rise := max(latest-bases, 0)
	scale := model.Amount(math.Sqrt(week)+math.Sqrt(sameHour)+2*math.Sqrt(lastHour)) + rise
	return Outlook{Centre: bases + rise, Scale: max(scale, r.Step())}
}

// Need is what the pool must reserve, for a multiplier of the scale.
func (o Outlook) Need(multiplier float64) model.Amount {
	return o.Centre + model.Amount(multiplier*float64(o.Scale))
}

// Calibrated reserves the centre and a multiple of the scale. It changes no more
// requests than it must: the node is safe by their total, and each write has a cost.
func Calibrated(r model.Resource, demands []Demand, multiplier float64) Sharing {
	var bases model.Amount
	for _, d := range demands {
		if d.Pooled {
			bases += d.Base
		}
	}
	need := max(OutlookOf(r, demands).Need(multiplier), bases)
	margin := need * slackPercent / 200
	fair := share(r, need+margin-bases, demands)

	requests := slices.Clone(fair.Requests)
	for i, d := range demands {
		if d.Pooled && d.Current >= max(d.Base, d.Min) && d.Current <= d.Max {
			requests[i] = d.Current
		}
	}
	switch total, aim := PooledTotal(demands, requests), PooledTotal(demands, fair.Requests); {
	case total < need:
		approach(requests, fair.Requests, need+margin-total)
	case total > aim+margin:
		approach(requests, fair.Requests, aim-total)
	}
	return Sharing{Pool: max(PooledTotal(demands, requests)-bases, 0), Requests: requests}
}

// PooledTotal sums the requests of the pooled containers.
func PooledTotal(demands []Demand, requests []model.Amount) (total model.Amount) {
	for i, d := range demands {
		if d.Pooled {
			total += requests[i]
		}
	}
	return total
}

// approach sets to their fair share the requests that are furthest from it, until the total has moved by the gap.
func approach(requests, fair []model.Amount, gap model.Amount) {
	direction := model.Amount(1)
	if gap < 0 {
		direction, gap = -1, -gap
	}
	distances := make([]model.Amount, len(requests))
	for i := range requests {
		distances[i] = direction * (fair[i] - requests[i])
	}
	for _, i := range largestFirst(distances) {
		if gap <= 0 || distances[i] <= 0 {
			return
		}
		requests[i], gap = fair[i], gap-distances[i]
	}
}

// UpToPeak is a demand with no request above its peak, and none kept only for being there.
func (d Demand) UpToPeak(r model.Resource) Demand {
	d.Max, d.Current = min(max(d.Peak.RoundUp(r.Step()), d.Min), d.Max), 0
	return d
}
