package evict

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// Preemptor evicts the pods that lose their place in a unit to one of higher priority.
// A PriorityClass asks for that, so it needs no switch, and takes ownerless pods too, as the scheduler does.
type Preemptor struct {
	Core      rest.Interface
	APIReader client.Reader
	Cluster   *live.Cluster
	Journal   *journal.Journal
	Config    *config.Config
	// Namespace is Tare's own.
	Namespace string
}

// MayEvict is false for a pod that is tied to its node, has opted out, would come straight back, or that the API server
// would not evict now, along with the others that go for the claimant.
func (p *Preemptor) MayEvict(ctx context.Context, pod, claimant *corev1.Pod, others []*corev1.Pod) bool {
	subject, err := p.Cluster.Subject(ctx, pod)
	if err != nil || placement.TiedToNode(pod) || subject.OptOut() != (model.Note{}) || p.bypasses(pod, claimant) {
		return false
	}
	return p.granted(ctx, pod, cmp.Or(p.withinBudgets(ctx, pod, others), request(ctx, p.Core, pod, true)))
}

// bypasses reports whether a pod's replacement would go to a scheduler that is not known to ask the extender, as the claimant's does.
func (p *Preemptor) bypasses(pod, claimant *corev1.Pod) bool {
	next := nextScheduler(pod, p.Config, p.Namespace)
	return metav1.GetControllerOfNoCopy(pod) != nil && next != claimant.Spec.SchedulerName && next != p.Config.Placement.SchedulerName
}

// withinBudgets refuses as the API server would once the others had gone. A dry run uses up no budget, so it can't tell.
func (p *Preemptor) withinBudgets(ctx context.Context, pod *corev1.Pod, others []*corev1.Pod) error {
	if len(others) == 0 {
		return nil
	}
	var budgets policyv1.PodDisruptionBudgetList
	if err := p.APIReader.List(ctx, &budgets, client.InNamespace(pod.Namespace)); err != nil {
		return err
	}
	for i := range budgets.Items {
		budget := &budgets.Items[i]
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		// A pod that is not Ready uses up none of a budget.
		spared := func(pod *corev1.Pod) bool {
			return err != nil || !serving(pod) || !selector.Matches(labels.Set(pod.Labels))
		}
		if before := len(slices.DeleteFunc(slices.Clone(others), spared)); !spared(pod) && before >= int(budget.Status.DisruptionsAllowed) {
			return apierrors.NewTooManyRequests("more pods must go for the place than the PodDisruptionBudget "+budget.Name+" allows", 0)
		}
	}
	return nil
}

// Evict reports whether the pod is going.
func (p *Preemptor) Evict(ctx context.Context, pod *corev1.Pod, why string) bool {
	going := p.granted(ctx, pod, request(ctx, p.Core, pod, false))
	if going {
		p.Journal.Record(journal.About(p.Cluster.Identify(ctx, pod), "", actionType, model.OutcomeApplied, model.Note{Code: model.CodePreempted, Text: why}))
	}
	return going
}

// granted reads the answer to an eviction. It records a refusal once, however often the scheduler retries.
func (p *Preemptor) granted(ctx context.Context, pod *corev1.Pod, err error) bool {
	known := p.Cluster.Identify(ctx, pod)
	var refused []model.Action
	if err != nil && !optimistic.Overtaken(err) {
		refused = append(refused, journal.About(known, "", actionType, model.OutcomeRefused, cmp.Or(refusal(err), journal.APIError(err))))
	}
	p.Journal.RecordPass(journal.Pass{Loop: "preempt", Key: loop.Key{Namespace: pod.Namespace, Name: known.Workload().Name}}, refused...)
	return len(refused) == 0
}
