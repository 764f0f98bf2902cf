package trace

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

const stepsPerHour = int(time.Hour / Step)

// peaks is the highest demand in each step, by hours since 1970.
type peaks map[int64]*[stepsPerHour]model.PerResource[model.Amount]

func (p peaks) raise(hour int64, step int, demand model.PerResource[model.Amount]) {
	steps := p[hour]
	if steps == nil {
		steps = new([stepsPerHour]model.PerResource[model.Amount])
		for i := range steps {
			steps[i] = model.PerResource[model.Amount]{model.Missing, model.Missing}
		}
		p[hour] = steps
	}
	for _, r := range model.AllResources {
		steps[step][r] = max(steps[step][r], demand[r])
	}
}

// Recorder makes a trace of a cluster's samples, as the collector's sink or from the store.
// Each container of each workload becomes one workload of the trace, with its highest replica's demand.
type Recorder struct {
	watermark time.Time
	live      map[[2]string]*model.Pod
	workloads map[string]peaks
	// unowned holds the series whose owner a later batch may yet name.
	unowned map[model.SeriesKey]peaks
}

// NewRecorder returns an empty Recorder.
func NewRecorder() *Recorder {
	return &Recorder{live: map[[2]string]*model.Pod{}, workloads: map[string]peaks{}, unowned: map[model.SeriesKey]peaks{}}
}

// Watermark is the last minute of the last batch.
func (r *Recorder) Watermark(context.Context) (time.Time, error) { return r.watermark, nil }

// WriteInventory takes the owners and the declared requests. It must come before the samples.
func (r *Recorder) WriteInventory(_ context.Context, inventory model.Inventory) error {
	for i := range inventory.Pods {
		pod := &inventory.Pods[i]
		r.live[[2]string{pod.Namespace, pod.Name}] = pod
	}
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

// Add takes a series whose first minute begins at from. Calls may come in any order.
func (r *Recorder) Add(s *model.Series, from time.Time) {
	lineage := s.Lineage
	if pod := r.live[[2]string{s.Namespace, s.Pod}]; pod != nil {
		lineage = pod.Lineage()
	}
	var into peaks
	if lineage.Known() {
		into = r.adopt(s.SeriesKey, lineage.Workload)
	} else if into = r.unowned[s.SeriesKey]; into == nil {
		into = peaks{}
		r.unowned[s.SeriesKey] = into
	}
	for i, sample := range s.Samples {
		if !sample.Empty() {
			step := (from.Unix() + 60*int64(i)) / stepSeconds
			into.raise(step/int64(stepsPerHour), int(step%int64(stepsPerHour)),
				model.PerResource[model.Amount]{model.CPU: sample.Demand(model.CPU), model.Memory: sample.Demand(model.Memory)})
		}
	}
}

// adopt finds the peaks of a series' workload, and moves there what was held without an owner.
func (r *Recorder) adopt(key model.SeriesKey, owner model.Ref) peaks {
	name := nameOf(key.Namespace, owner, key.Container)
	if r.workloads[name] == nil {
		r.workloads[name] = peaks{}
	}
	into := r.workloads[name]
	for hour, steps := range r.unowned[key] {
		for step, demand := range steps {
			into.raise(hour, step, demand)
		}
	}
	delete(r.unowned, key)
	return into
}

func nameOf(namespace string, owner model.Ref, container string) string {
	return namespace + "/" + owner.Kind + "/" + owner.Name + "/" + container
}

// Trace lays out what was recorded, and empties the Recorder. Like a row of a file, a step needs both resources.
func (r *Recorder) Trace() (*Trace, error) {
	for key := range r.unowned {
		r.adopt(key, model.Ref{Kind: model.KindPod, Name: key.Pod})
	}
	histories := map[string]*history{}
	for name, hours := range r.workloads {
		h := &history{}
		for hour, steps := range hours {
			for step, demand := range steps {
				if !slices.Contains(demand[:], model.Missing) {
					unix := (hour*int64(stepsPerHour) + int64(step)) * stepSeconds
					h.samples = append(h.samples, sample{unix, min(float64(demand[model.CPU])/1e6, mostCores), float64(demand[model.Memory])})
				}
			}
		}
		if delete(r.workloads, name); len(h.samples) > 0 {
			histories[name] = h
		}
	}
	if len(histories) == 0 {
		return nil, errors.New("there is no usage in that time: check --history, --at and --namespace")
	}
	for _, pod := range r.live {
		for _, c := range pod.Containers {
			if h := histories[nameOf(pod.Namespace, pod.Lineage().Workload, c.Name)]; h != nil && pod.Active() {
				h.requestCores.observe(0, float64(c.Declared.Requests.CPU)/float64(model.Core))
				h.requestBytes.observe(0, float64(c.Declared.Requests.Memory))
			}
		}
	}
	return layOut(histories)
}
