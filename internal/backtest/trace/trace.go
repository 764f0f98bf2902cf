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
	// Cores and Bytes hold the highest sample in each step, or NaN where there was none.
	Cores, Bytes []float64
	// RequestCores and RequestBytes are the latest known requests, or 0 if none is known.
	RequestCores, RequestBytes float64
	// FirstCores and FirstBytes are the earliest.
	FirstCores, FirstBytes float64
}

// Time returns the beginning of a step.
func (t *Trace) Time(step int) time.Time { return t.Start.Add(time.Duration(step) * Step) }

// Has reports whether there was a sample in a step. A step outside the trace has none.
func (w *Workload) Has(step int) bool {
	return step >= 0 && step < len(w.Cores) && !math.IsNaN(w.Cores[step])
}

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
	samples                    []sample
	requestCores, requestBytes request
}

func layOut(histories map[string]*history) (*Trace, error) {
	first, last := int64(math.MaxInt64), int64(0)
	for _, h := range histories {
		for _, s := range h.samples {
			first, last = min(first, s.unix/stepSeconds), max(last, s.unix/stepSeconds)
		}
	}
	t := &Trace{Start: time.Unix(first*stepSeconds, 0).UTC(), Steps: int(last - first + 1)}
	if t.Steps > maxCells/len(histories) {
		return nil, fmt.Errorf("%d workloads from %s to %s are too much to hold: take a shorter time, or fewer workloads",
			len(histories), t.Start.Format(time.DateOnly), t.Time(t.Steps-1).Format(time.DateOnly))
	}

	empty := slices.Repeat([]float64{math.NaN()}, t.Steps)
	for _, name := range slices.Sorted(maps.Keys(histories)) {
		h := histories[name]
		w := Workload{
			Name: name, Cores: slices.Clone(empty), Bytes: slices.Clone(empty),
			RequestCores: h.requestCores.latest.value, RequestBytes: h.requestBytes.latest.value,
			FirstCores: h.requestCores.first.value, FirstBytes: h.requestBytes.first.value,
		}
		for _, s := range h.samples {
			step := int(s.unix/stepSeconds - first)
			if w.Has(step) {
				s.cores, s.bytes = max(s.cores, w.Cores[step]), max(s.bytes, w.Bytes[step])
			}
			w.Cores[step], w.Bytes[step] = s.cores, s.bytes
		}
		h.samples = nil // Frees the rows as the grid grows.
		t.Workloads = append(t.Workloads, w)
	}
	return t, nil
}
