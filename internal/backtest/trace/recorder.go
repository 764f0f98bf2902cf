package trace

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const stepsPerHour = int64(time.Hour / Step)

// demand is the highest in one step; model.Missing where nothing was measured.
type demand = model.PerResource[model.Amount]

var noDemand = demand{model.Missing, model.Missing}

// peaks is the demand in each step, by hours since 1970.
type peaks map[int64]*[stepsPerHour]demand

func (p peaks) raise(step int64, d demand) {
	steps := p[step/stepsPerHour]
	if steps == nil {
		steps = new([stepsPerHour]demand)
		for i := range steps {
			steps[i] = noDemand
		}
		p[step/stepsPerHour] = steps
	}
	for _, r := range model.AllResources {
		steps[step%stepsPerHour][r] = max(steps[step%stepsPerHour][r], d[r])
	}
}

func (p peaks) at(step int64) demand {
	if steps := p[step/stepsPerHour]; steps != nil {
		return steps[step%stepsPerHour]
	}
	return noDemand
}

// running yields in order the steps, since 1970, with a sample of memory. A CPU rate lingers after its container has ended.
func (p peaks) running(yield func(int64, demand) bool) {
	for _, hour := range slices.Sorted(maps.Keys(p)) {
		for i, d := range p[hour] {
			if d[model.Memory] != model.Missing && !yield(hour*stepsPerHour+int64(i), d) {
				return
			}
		}
	}
}

// Recorder takes a cluster's inventory and samples, as the collector's sink or from the store.
type Recorder struct {
	watermark time.Time
	inventory model.Inventory
	// peaks is parallel to series, which have no samples.
	series []model.Series
	peaks  []peaks
	places map[model.SeriesKey]int
}

// NewRecorder returns an empty Recorder.
func NewRecorder() *Recorder { return &Recorder{places: map[model.SeriesKey]int{}} }

// Watermark is the last minute of the last batch.
func (r *Recorder) Watermark(context.Context) (time.Time, error) { return r.watermark, nil }

// WriteInventory takes the owners, the declared sizes and the nodes.
func (r *Recorder) WriteInventory(_ context.Context, inventory model.Inventory) error {
	r.inventory = inventory
	return nil
}

// Write takes the samples of a batch.
func (r *Recorder) Write(_ context.Context, b model.Batch) error {
	if err := b.Validate(); err != nil {
		return err
	}
	for i := range b.Series {
		r.Add(&b.Series[i], b.Span.From)
	}
	r.watermark = b.Span.To
	return nil
}

// Add takes a series whose first minute begins at from. Calls may come in any order, and only some may name its owner.
func (r *Recorder) Add(s *model.Series, from time.Time) {
	place, known := r.places[s.SeriesKey]
	if !known {
		place = len(r.series)
		r.places[s.SeriesKey], r.series, r.peaks = place, append(r.series, model.Series{SeriesKey: s.SeriesKey}), append(r.peaks, peaks{})
	}
	if s.Known() {
		r.series[place].Lineage = s.Lineage
	}
	for i, sample := range s.Samples {
		if !sample.Empty() {
			r.peaks[place].raise((from.Unix()+60*int64(i))/stepSeconds, demand{model.CPU: sample.Demand(model.CPU), model.Memory: sample.Demand(model.Memory)})
		}
	}
}
