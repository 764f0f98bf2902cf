package admit

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

const (
	actionType = "admission"
	typeSteer  = "steer"
	// repeatAfter keeps a workload that makes many pods from filling the journal with one cause.
	repeatAfter = time.Hour
	mostQueued  = 4096
)

var sizedAtCreation = model.Note{Code: model.CodeOK, Text: "sized at creation"}

// report is the sizing of a pod in apply mode, or the steering of any pod.
type report struct {
	proposal *guard.Proposal
	// These are set if proposal is not.
	pod      *model.Pod
	steering model.Notes
	at       time.Time

	name       string
	controller *metav1.OwnerReference
}

type cause struct {
	workload model.Workload
	// detail is the container, or what steering did.
	detail string
	code   model.Code
}

// Reporter turns reviews into actions, away from the reply: a log that blocks must not hold up a pod.
type Reporter struct {
	journal  *journal.Journal
	queue    chan report
	dropped  prometheus.Counter
	reported journal.Recent[cause]
}

func newReporter(j *journal.Journal, registry prometheus.Registerer) *Reporter {
	return &Reporter{
		journal: j, queue: make(chan report, mostQueued), reported: journal.Recent[cause]{Period: repeatAfter},
		dropped: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "tare_applier_admissions_unreported_total", Help: "Admission reviews that left no action, because they came faster than actions were recorded.",
		}),
	}
}

func (r *Reporter) add(review report) {
	select {
	case r.queue <- review:
	default:
		r.dropped.Inc()
	}
}

// Start records until ctx ends and nothing is queued.
func (r *Reporter) Start(ctx context.Context) error {
	for ctx.Err() == nil || len(r.queue) > 0 {
		select {
		case review := <-r.queue:
			r.journal.Record(r.actions(review)...)
		case <-ctx.Done():
		}
	}
	return nil
}

func (r *Reporter) sizing(p *guard.Proposal) []model.Action {
	actions := slices.DeleteFunc(journal.Notes(p, actionType), func(a model.Action) bool {
		return !r.reported.Due(cause{a.Workload, a.Container, a.Code}, p.Now)
	})
	for i := range p.Containers {
		// Against the present size, so that a second call for the same pod reports only what is new.
		if c := &p.Containers[i]; c.To != c.Current {
			actions = append(actions, journal.Resize(p.Pod, c.Name, actionType, model.OutcomeApplied, sizedAtCreation, c.Current, c.To))
		}
	}
	return actions
}

func (r *Reporter) actions(review report) (actions []model.Action) {
	if review.proposal != nil {
		actions = r.sizing(review.proposal)
	}
	for _, note := range review.steering {
		outcome := model.OutcomeApplied
		if note.Skip {
			outcome = model.OutcomeSkipped
		}
		if r.reported.Due(cause{review.pod.Workload(), note.Text, note.Code}, review.at) {
			actions = append(actions, journal.About(review.pod, "", typeSteer, outcome, note))
		}
	}
	// An Event needs a UID to be found by, and the pod has none yet.
	var regarding model.Object
	if c := review.controller; c != nil {
		regarding = model.Object{APIVersion: c.APIVersion, Kind: c.Kind, Name: c.Name, UID: string(c.UID)}
	}
	for i := range actions {
		actions[i].Pod, actions[i].Regarding = review.name, regarding
	}
	return actions
}
