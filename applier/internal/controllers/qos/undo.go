package qos

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/qos"
)

// Undo gives pods their original levels. A failure on one pod doesn't stop the rest.
func Undo(ctx context.Context, c client.Client, pods []*corev1.Pod) (actions []model.Action, failures error) {
	for _, pod := range pods {
		back, err := restore(ctx, c, pod)
		if !back.needed() || apierrors.IsNotFound(err) {
			continue
		}
		actions = append(actions, back.action(new(kube.Pod(pod, nil, nil)), model.CodeOK, err))
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("restore the QoS level of %s/%s: %w", pod.Namespace, pod.Name, err))
		}
	}
	return actions, failures
}

func restore(ctx context.Context, c client.Client, pod *corev1.Pod) (back change, err error) {
	err = optimistic.Insist(ctx, c, pod, func(current *corev1.Pod) error {
		from := qos.StateOf(current.Annotations)
		if back = (change{from, from.Under(nil, false)}); !back.needed() {
			return nil
		}
		return back.write(ctx, c, current)
	})
	return back, err
}
