package placement

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// Undo takes Tare's deletion costs off pods, and returns an action for each.
// A failure on one pod doesn't stop the rest.
func Undo(ctx context.Context, c client.Client, pods []*corev1.Pod) (actions []model.Action, err error) {
	for _, pod := range pods {
		if kube.Active(pod) && metav1.HasAnnotation(pod.ObjectMeta, model.KeyAdmittedPlacement) {
			why := model.Note{Code: model.CodeNeedsRestart, Text: "the node affinity or scheduler that the webhook added can't be taken off a live pod"}
			actions = append(actions, about(pod, typePlacement, model.OutcomeSkipped, why))
		}
		if !marked(pod) {
			continue
		}
		failure := optimistic.Insist(ctx, c, pod, func(current *corev1.Pod) error {
			pod = current
			return annotate(ctx, c, pod, annotationsFor(pod, verdict{}))
		})
		if client.IgnoreNotFound(failure) != nil {
			actions = append(actions, about(pod, typeCost, model.OutcomeFailed, journal.APIError(failure)))
			err = errors.Join(err, fmt.Errorf("remove the deletion cost of pod %s/%s: %w", pod.Namespace, pod.Name, failure))
		} else if before := costValues(pod.Annotations); before != nil && !placement.UserSetCost(pod) {
			a := about(pod, typeCost, model.OutcomeApplied, model.Note{Code: model.CodeOK, Text: "the deletion cost is removed"})
			a.Before, a.Regarding = before, model.Object{}
			actions = append(actions, a)
		}
	}
	return actions, err
}
