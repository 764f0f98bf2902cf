// Package trace takes usage history from the backtest CSV form or from the collector's
// samples, and lays it on a 5-minute grid that is aligned to the hour.
package trace

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

// Step is the spacing of the grid.
const Step = 5 * time.Minute

const (
	stepSeconds = int64(Step / time.Second)
	// maxCells keeps the grid under 4 GiB.
	maxCells = 1 << 28
)

// Trace is the usage of some workloads on one grid.
type Trace struct {
	// Start is the beginning of step 0.
	Start time.Time
	Steps int
	// Workloads is sorted by name.
	Workloads []Workload
}

// Workload is the history of one workload.
type Workload struct {
	Name string
	// Cores and Bytes hold the highest sample in each step from From on, or NaN where there was none.
	// They cover the whole trace, unless the workload's last sample is one of its Ends.
	From         int
	Cores, Bytes []float64
	// Ends lists the steps after which it has no pod until its next sample.
	Ends []int
	// RequestCores and RequestBytes are the latest known requests, or 0 if none is known.
	RequestCores, RequestBytes float64
	// FirstCores and FirstBytes are the earliest.
	FirstCores, FirstBytes float64
}

// Time returns the beginning of a step.
func (t *Trace) Time(step int) time.Time { return t.Start.Add(time.Duration(step) * Step) }

// Has reports whether there was a sample in a step. A step outside the trace has none.
func (w *Workload) Has(step int) bool {
	step -= w.From
	return step >= 0 && step < len(w.Cores) && !math.IsNaN(w.Cores[step])
}

// At is the sample of a step that it Has.
func (w *Workload) At(step int) (cores, bytes float64) {
	return w.Cores[step-w.From], w.Bytes[step-w.From]
}

// To is the step after the last that could have a sample.
func (w *Workload) To() int { return w.From + len(w.Cores) }

type sample struct {
	unix         int64
	cores, bytes float64
}

// request is the oldest and the newest known value of a request.
type request struct{ first, latest dated }

type dated struct {
	unix  int64
	value float64
}

func (r *request) observe(unix int64, value float64) {
	if value <= 0 {
		return
	}
	if r.first.value == 0 || unix < r.first.unix || unix == r.first.unix && value > r.first.value {
		r.first = dated{unix, value}
	}
	if unix > r.latest.unix || unix == r.latest.unix && value > r.latest.value {
		r.latest = dated{unix, value}
	}
}

// history collects a workload's rows, in any order, until the extent of the grid is known.
type history struct {
	samples []sample
	// ends has the steps, since 1970, of Workload.Ends.
	ends                       []int64
	requestCores, requestBytes request
}

// extent is its first and last step since 1970.
func (h *history) extent() (first, last int64) {
	first = math.MaxInt64
	for _, s := range h.samples {
		first, last = min(first, s.unix/stepSeconds), max(last, s.unix/stepSeconds)
	}
	return first, last
}

func layOut(histories map[string]*history) (*Trace, error) {
	first, last := int64(math.MaxInt64), int64(0)
	for _, h := range histories {
		from, to := h.extent()
		first, last = min(first, from), max(last, to)
	}
	t := &Trace{Start: time.Unix(first*stepSeconds, 0).UTC(), Steps: int(last - first + 1)}
	span := func(h *history) (from, steps int) {
		if from, to := h.extent(); slices.Contains(h.ends, to) {
			return int(from - first), int(to - from + 1)
		}
		return 0, t.Steps
	}
	cells := 0
	for _, h := range histories {
		_, steps := span(h)
		if cells += steps; cells > maxCells {
			return nil, fmt.Errorf("%d workloads from %s to %s are too much to hold: take a shorter time, or fewer workloads",
				len(histories), t.Start.Format(time.DateOnly), t.Time(t.Steps-1).Format(time.DateOnly))
		}
	}

	empty := slices.Repeat([]float64{math.NaN()}, t.Steps)
	for _, name := range slices.Sorted(maps.Keys(histories)) {
		h := histories[name]
		from, steps := span(h)
		w := Workload{
			Name: name, From: from, Cores: slices.Clone(empty[:steps]), Bytes: slices.Clone(empty[:steps]),
			RequestCores: h.requestCores.latest.value, RequestBytes: h.requestBytes.latest.value,
			FirstCores: h.requestCores.first.value, FirstBytes: h.requestBytes.first.value,
		}
		for _, s := range h.samples {
			step := int(s.unix/stepSeconds - first)
			if w.Has(step) {
				cores, bytes := w.At(step)
				s.cores, s.bytes = max(s.cores, cores), max(s.bytes, bytes)
			}
			w.Cores[step-from], w.Bytes[step-from] = s.cores, s.bytes
		}
		slices.Sort(h.ends)
		for _, end := range slices.Compact(h.ends) {
			w.Ends = append(w.Ends, int(end-first))
		}
		h.samples = nil // Frees the rows as the grid grows.
		t.Workloads = append(t.Workloads, w)
	}
	return t, nil
}
