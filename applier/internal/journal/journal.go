// Package journal records what the reconcilers did or declined to do. Recording
// never blocks: actions wait in memory, up to a bound, while the database is away.
package journal

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/internal/model"
)

const (
	mostWaiting   = 100_000
	flushInterval = 250 * time.Millisecond
	flushTimeout  = 10 * time.Second
	// mostAtOnce lets a slow database take a backlog in parts. Whole, it might never be stored within flushTimeout.
	mostAtOnce = 2000
)

// Sink is the database.
type Sink interface {
	RecordActions(ctx context.Context, actions []model.Action) error
}

// Journal is safe for concurrent use.
type Journal struct {
	sink    Sink
	events  record.EventRecorder
	clock   clock.PassiveClock
	log     *slog.Logger
	total   *prometheus.CounterVec
	dropped prometheus.Counter

	mu      sync.Mutex
	waiting []model.Action
}

// New makes a Journal, which stores nothing until it is run.
func New(sink Sink, events record.EventRecorder, c clock.PassiveClock, log *slog.Logger, registry prometheus.Registerer) *Journal {
	f := promauto.With(registry)
	return &Journal{
		sink: sink, events: events, clock: c, log: log,
		total: f.NewCounterVec(prometheus.CounterOpts{
			Name: "tare_applier_actions_total", Help: "Changes, refusals and skips.",
		}, []string{"type", "outcome", "code"}),
		dropped: f.NewCounter(prometheus.CounterOpts{
			Name: "tare_applier_actions_dropped_total", Help: "Actions that were logged but not stored, as the database was away too long.",
		}),
	}
}

// Record stamps, counts, logs, announces and queues actions.
func (j *Journal) Record(actions ...model.Action) {
	for i := range actions {
		a := &actions[i]
		a.At = j.clock.Now()
		j.total.WithLabelValues(a.Type, string(a.Outcome), string(a.Code)).Inc()
		j.log.Log(context.Background(), levels[a.Outcome], a.Type+" "+string(a.Outcome),
			"namespace", a.Workload.Namespace, "pod", a.Pod, "container", a.Container, "node", a.Node,
			"code", a.Code, "detail", a.Describe())
		if e := Event(a); e != nil {
			j.events.Event(&e.InvolvedObject, e.Type, e.Reason, e.Message)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	kept := min(len(actions), mostWaiting-len(j.waiting))
	j.waiting = append(j.waiting, actions[:kept]...)
	j.dropped.Add(float64(len(actions) - kept))
}

var levels = map[model.Outcome]slog.Level{
	model.OutcomeSkipped: slog.LevelDebug,
	model.OutcomeClamped: slog.LevelDebug,
	model.OutcomeApplied: slog.LevelInfo,
	model.OutcomeRefused: slog.LevelWarn,
	model.OutcomeFailed:  slog.LevelWarn,
}

// Run stores actions until ctx ends, and then those still waiting.
func (j *Journal) Run(ctx context.Context) {
	for failing := false; ; {
		select {
		case <-ctx.Done():
		case <-time.After(flushInterval):
		}
		last := ctx.Err() != nil
		err := j.flush(context.WithoutCancel(ctx))
		if err != nil && (!failing || last) {
			j.log.Warn("can't store actions", "error", err)
		}
		if failing = err != nil; last {
			return
		}
	}
}

func (j *Journal) flush(ctx context.Context) error {
	j.mu.Lock()
	waiting := j.waiting
	j.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	for batch := range slices.Chunk(waiting, mostAtOnce) {
		if err := j.sink.RecordActions(ctx, batch); err != nil {
			return err
		}
		j.mu.Lock()
		j.waiting = j.waiting[len(batch):]
		j.mu.Unlock()
	}
	return nil
}
