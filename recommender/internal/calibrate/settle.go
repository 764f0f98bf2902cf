package calibrate

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const (
	// longestInForce is how long a plan is judged for if no other follows it.
	longestInForce = time.Hour
	// carried is how long a sample stands for, where scrapes are slower than the step.
	carried = 5 * time.Minute
)

// settle adds a residual for each node and each step of usage not yet seen, against the plan that was in force then.
func (run *Run) settle(usage Usage) {
	s := &run.state
	inForce := func(i int) model.Span {
		span := model.Span{From: s.Pending[i].At.Truncate(time.Minute), To: s.Pending[i].At.Add(longestInForce)}
		if i+1 < len(s.Pending) && s.Pending[i+1].At.Before(span.To) {
			span.To = s.Pending[i+1].At.Truncate(time.Minute)
		}
		return span
	}
	done := 0
	for i, forecasts := range s.Pending {
		span := inForce(i)
		for step := range int(usage.Span.To.Sub(usage.Span.From) / usage.Step) {
			start := usage.Span.From.Add(time.Duration(step) * usage.Step)
			if start.Before(s.Through) || start.Before(span.From) || !start.Before(span.To) {
				continue
			}
			for _, r := range model.AllResources {
				for _, f := range forecasts.Nodes[r] {
					if excess, measured := usage.excess(r, &f, step); measured {
						add(run.period(r, start), residual(&f, excess), excess > 0, int64(usage.Step/time.Minute))
					}
				}
			}
		}
		if !span.To.After(usage.Span.To) {
			done = i + 1
		}
	}
	s.Pending = slices.Delete(s.Pending, 0, done)
	if usage.Span.To.After(s.Through) {
		s.Through = usage.Span.To
	}
}

// residual is the multiplier that would have been just enough. Where the requests were
// capped and still sufficed, the part of the multiplier that they never got was not
// needed either; counting it would keep a multiplier that is too high from falling.
func residual(f *model.Forecast, excess model.Amount) float64 {
	z := f.Lead + float64(excess)/float64(f.Scale)
	if excess <= 0 {
		return z - f.Capped
	}
	return z
}

// excess is how far a pool's demand was above its requests in one step. A container
// that has gone counts on neither side, and a pool of only those was not measured.
func (u Usage) excess(r model.Resource, f *model.Forecast, step int) (excess model.Amount, measured bool) {
	oldest := max(step+1-max(int(carried/u.Step), 1), 0)
	for i, id := range f.Containers {
		samples := u.Of(id)
		for at := step; at >= oldest && at < len(samples); at-- {
			if demand := samples[at].Demand(r); demand != model.Missing {
				excess, measured = excess+demand-f.Requests[i], true
				break
			}
		}
	}
	return excess, measured
}

// period is the one that a time belongs to. Times come in order.
func (run *Run) period(r model.Resource, at time.Time) *model.Period {
	periods := &run.state.Periods[r]
	if start := at.Truncate(periodLength); len(*periods) == 0 || (*periods)[len(*periods)-1].Start.Before(start) {
		*periods = append(*periods, model.Period{Start: start, Bins: make([]int32, binCount)})
	}
	return &(*periods)[len(*periods)-1]
}
