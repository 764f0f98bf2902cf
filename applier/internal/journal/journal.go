// Package journal records what the reconcilers did or declined to do. Recording
// never blocks: actions wait in memory, up to a bound, while the database is away.
package journal

import (
	"context"
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"

	"github.com/tare-k8s/tare/internal/model"
)

// Sink is the database.
type Sink interface {
	RecordActions(ctx context.Context, actions []model.Action) error
}

// Journal is safe for concurrent use.
type Journal struct {
	backlog *Backlog[model.Action]
	events  record.EventRecorder
	clock   clock.PassiveClock
	log     *slog.Logger
	total   *prometheus.CounterVec
	dropped prometheus.Counter
	routine Recent[topic]

	mu     sync.Mutex
	passes map[Pass]lastPass
}

// New makes a Journal, which stores nothing until it is run.
func New(sink Sink, events record.EventRecorder, c clock.PassiveClock, log *slog.Logger, registry prometheus.Registerer) *Journal {
	f := promauto.With(registry)
	j := &Journal{
		backlog: NewBacklog("actions", sink.RecordActions, log), events: events, clock: c, log: log, passes: map[Pass]lastPass{},
		routine: Recent[topic]{Period: routineEvery},
		total: f.NewCounterVec(prometheus.CounterOpts{
			Name: "tare_applier_actions_total", Help: "Changes, refusals and skips.",
		}, []string{"type", "outcome", "code"}),
		dropped: f.NewCounter(prometheus.CounterOpts{
			Name: "tare_applier_actions_dropped_total", Help: "Actions that were logged but not stored, as the database was away too long.",
		}),
	}
	f.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tare_applier_longest_deferral_seconds", Help: "How long the oldest unmet raise has waited for room on its node or in a quota; 0 without one.",
	}, j.longestWait)
	return j
}

// Record stamps, counts, logs, announces and queues actions. Of what is routine, it stores or announces only the first in a day.
func (j *Journal) Record(actions ...model.Action) {
	var rows []model.Action
	for i := range actions {
		a := &actions[i]
		a.At = j.clock.Now()
		j.total.WithLabelValues(a.Type, string(a.Outcome), string(a.Code)).Inc()
		j.log.Log(context.Background(), levels[a.Outcome], a.Type+" "+string(a.Outcome),
			"namespace", a.Workload.Namespace, "pod", a.Pod, "container", a.Container, "node", a.Node,
			"code", a.Code, "detail", a.Describe())
		if e := Event(a); e != nil && (!ordinary(a) || j.routine.Due(topic{a.Regarding.UID, a.Container, ""}, a.At)) {
			j.events.Event(&e.InvolvedObject, e.Type, e.Reason, e.Message)
		}
		if !comesAndGoes(a) || j.routine.Due(topic{a.Regarding.UID, a.Container, a.Code}, a.At) {
			rows = append(rows, *a)
		}
	}
	j.dropped.Add(float64(j.backlog.Add(rows...)))
}

var levels = map[model.Outcome]slog.Level{
	model.OutcomeSkipped: slog.LevelDebug,
	model.OutcomeClamped: slog.LevelDebug,
	model.OutcomeApplied: slog.LevelInfo,
	model.OutcomeRefused: slog.LevelWarn,
	model.OutcomeFailed:  slog.LevelWarn,
}

// Run stores actions until ctx ends, and then those still waiting.
func (j *Journal) Run(ctx context.Context) { j.backlog.Run(ctx) }
