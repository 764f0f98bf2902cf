package undo

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
)

// lackRoom names the written sizes that their nodes can't hold. The pods are as they were before the writes.
func (u Sizes) lackRoom(ctx context.Context, pods []*corev1.Pod, written []*guard.Proposal) (actions []model.Action) {
	grows := func(p *guard.Proposal) bool { return p.Direction() != guard.Down && p.Pod.Node != "" }
	if !slices.ContainsFunc(written, grows) {
		return nil
	}
	requested := map[string]model.Resources{}
	for _, object := range slices.Concat(pods, u.neighbours(ctx)) {
		if pod := kube.Pod(object, nil, nil); pod.Phase != model.Finished {
			requested[pod.Node] = requested[pod.Node].Add(pod.Footprint(pod.Sizes()))
		}
	}
	for _, p := range written {
		total := requested[p.Pod.Node].Add(p.Growth())
		if requested[p.Pod.Node] = total; grows(p) && !total.Within(p.Room) {
			why := model.Note{Code: model.CodeNeedsRoom, Text: "its node is too full: the kubelet applies the size once there is room, or a new pod gets it elsewhere"}
			actions = append(actions, journal.About(p.Pod, "", actionType, model.OutcomeSkipped, why))
		}
	}
	return actions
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
