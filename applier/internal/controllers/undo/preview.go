package undo

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// preview has the API server check each write, and works out what the kubelets would answer.
func (u Sizes) preview(ctx context.Context, pods []*corev1.Pod, attempts []*attempt) {
	if len(attempts) == 0 {
		return
	}
	requested := map[string]model.Resources{}
	for _, object := range slices.Concat(pods, u.neighbours(ctx)) {
		if pod := kube.Pod(object, nil, nil); pod.Phase != model.Finished {
			requested[pod.Node] = requested[pod.Node].Add(pod.Footprint(pod.Sizes()))
		}
	}
	for _, a := range attempts {
		a.err = client.IgnoreNotFound(optimistic.Insist(ctx, u.Client, a.pod, func(pod *corev1.Pod) error {
			actions, err := u.previewOne(ctx, pod, requested)
			if !optimistic.Overtaken(err) {
				a.add(actions)
			}
			return err
		}))
	}
}

// previewOne adds the pod's growth to what its node's pods request.
func (u Sizes) previewOne(ctx context.Context, pod *corev1.Pod, requested map[string]model.Resources) ([]model.Action, error) {
	subject, node := u.subject(pod), pod.Spec.NodeName
	if refused := unreadable(pod, subject); refused != nil {
		return refused, nil
	}
	if back, refused := podsize.TakeBack(pod, subject); refused && back.Why.Code == model.CodeInfeasible {
		return []model.Action{journal.About(subject.Pod, "", actionType, model.OutcomeRefused, back.Why)}, nil
	}
	p := nearestToDeclared(pod, subject)
	left := leftovers(p)
	full := p.Direction() != guard.Down && node != "" && !requested[node].Add(p.Growth()).Within(p.MaxRequests)
	if full || podsize.Deferred(pod) != nil {
		podsize.DropRaises(p, podsize.AllRequests, nodeFull)
		left = append(left, journal.About(p.Pod, "", actionType, model.OutcomeRefused, nodeFull))
	}
	actions, err := podsize.Write{Type: actionType, Why: model.Note{Code: model.CodeOK}, Pod: pod, Proposal: p}.Do(ctx, u.Client)
	if err == nil {
		requested[node] = requested[node].Add(p.Growth())
	}
	return append(actions, left...), err
}

// neighbours are the pods of other namespaces, or none if they can't be listed: they
// only inform the report, and a user may revert a namespace without the right to see the rest.
func (u Sizes) neighbours(ctx context.Context) []*corev1.Pod {
	if u.Namespace == "" {
		return nil
	}
	others := client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("metadata.namespace", u.Namespace)}
	pods, _ := live.ListPods(ctx, u.Client, others)
	return pods
}
