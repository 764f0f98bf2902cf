package evict

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// Preemptor evicts the pods that lose their place in a unit to one of higher priority.
// A PriorityClass asks for that, so it needs no switch, and takes ownerless pods too, as the scheduler does.
type Preemptor struct {
	Core    rest.Interface
	Cluster *live.Cluster
	Journal *journal.Journal
}

// MayEvict is false for a pod that is tied to its node, has opted out, or that the API server would not evict now.
func (p *Preemptor) MayEvict(ctx context.Context, pod *corev1.Pod) bool {
	subject, err := p.Cluster.Subject(ctx, pod)
	if err != nil || placement.TiedToNode(pod) || subject.OptOut() != (model.Note{}) {
		return false
	}
	return p.attempt(ctx, pod, true)
}

// Evict reports whether the pod is going.
func (p *Preemptor) Evict(ctx context.Context, pod *corev1.Pod, why string) bool {
	going := p.attempt(ctx, pod, false)
	if going {
		p.Journal.Record(journal.About(p.Cluster.Identify(ctx, pod), "", actionType, model.OutcomeApplied, model.Note{Code: model.CodePreempted, Text: why}))
	}
	return going
}

// attempt records a refusal once, however often the scheduler retries.
func (p *Preemptor) attempt(ctx context.Context, pod *corev1.Pod, dryRun bool) bool {
	err, known := request(ctx, p.Core, pod, dryRun), p.Cluster.Identify(ctx, pod)
	var refused []model.Action
	if err != nil && !optimistic.Overtaken(err) {
		refused = append(refused, journal.About(known, "", actionType, model.OutcomeRefused, cmp.Or(refusal(err), journal.APIError(err))))
	}
	p.Journal.RecordPass(journal.Pass{Loop: "preempt", Key: loop.Key{Namespace: pod.Namespace, Name: known.Workload().Name}}, refused...)
	return len(refused) == 0
}
