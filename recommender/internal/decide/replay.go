package decide

import (
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/recommender/internal/calibrate"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// Replay makes a run's decisions for each step of a trace. Its workloads are single
// containers that no guard rail bears on, on nodes with room for anything.
type Replay struct {
	config      *config.Sizing
	history     *history.Rolling
	pods        []model.Pod
	ids         []uint64
	samples     map[uint64][]model.Sample
	calibration model.Calibration
}

const replayContainer = "app"

// NewReplay starts at a multiple of the step, with no history.
func NewReplay(workloads []string, start time.Time, step time.Duration, cfg *config.Sizing) *Replay {
	r := &Replay{config: cfg, samples: map[uint64][]model.Sample{}}
	series := make([]model.Series, len(workloads))
	for i, name := range workloads {
		r.pods = append(r.pods, model.Pod{Name: name, Owners: []model.Ref{{Kind: "Deployment", Name: name}}})
		series[i] = model.Series{SeriesKey: model.SeriesKey{Pod: name, Container: replayContainer}, Lineage: r.pods[i].Lineage()}
		r.ids = append(r.ids, calibrate.ID(series[i].SeriesKey))
	}
	r.history = history.NewRolling(series, start, step, cfg)
	for i, id := range r.ids {
		r.samples[id] = series[i].Samples
	}
	return r
}

// Observe takes the next step's sample of each workload.
func (r *Replay) Observe(samples []model.Sample) { r.history.Add(samples) }

// Decide gives each workload's size from a time on. nodes lists the workloads of each, by index.
func (r *Replay) Decide(at time.Time, nodes [][]int, current []model.Size) []model.Size {
	h := r.history.At(at)
	usage := calibrate.Usage{Span: h.Recent(), Step: h.Step(), Of: func(id uint64) []model.Sample { return r.samples[id] }}
	run := calibrate.Begin(r.calibration, usage, at, r.config)
	targets := make([]model.Size, len(current))
	for _, node := range nodes {
		ids := make([]uint64, len(node))
		demands := model.PerResource[[]sizing.Demand]{make([]sizing.Demand, len(node)), make([]sizing.Demand, len(node))}
		for i, w := range node {
			e := h.Pod(&r.pods[w], replayContainer)
			if ids[i] = r.ids[w]; r.config.TightenLimits {
				targets[w].Limits.Memory = sizing.PlainLimit(&e, current[w].Limits.Memory)
			}
			for _, resource := range model.AllResources {
				demands[resource][i] = sizing.PlainDemand(&e, resource, current[w].Requests.Get(resource), r.config)
			}
		}
		for _, resource := range model.AllResources {
			requests := run.Strategy(resource, demands[resource]).Requests
			run.Record(resource, calibrate.Pool{Containers: ids, Demands: demands[resource], Wanted: requests, Granted: requests})
			for i, w := range node {
				targets[w].Requests.Set(resource, requests[i])
				if r.config.TightenLimits {
					targets[w].Limits.Memory = max(targets[w].Limits.Memory, targets[w].Requests.Memory)
				}
			}
		}
	}
	r.calibration = run.State()
	return targets
}
