package placement

import (
	"context"
	"fmt"
	"maps"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// markPods gives each pod of a namespace its annotations. A failure on one pod doesn't stop the rest.
func (c *Controller) markPods(ctx context.Context, s *survey) (err error) {
	var lasting []model.Action
	misplaced := map[model.Code]int{}
	for i := range s.pods {
		pod := &s.pods[i]
		v, ok := s.judge(pod)
		if !ok {
			continue
		}
		if v.misplaced.Code != "" {
			misplaced[v.misplaced.Code]++
		}
		if v.cost != nil && placement.UserSetCost(pod) {
			skip := about(pod, typeCost, model.OutcomeSkipped, model.Note{Code: model.CodeOwnCost, Text: v.why.Text + "; the cost that the user set stays"})
			skip.Before = costValues(pod.Annotations)
			lasting = append(lasting, skip)
		}
		if v.cost == nil && v.misplaced.Code == "" && !marked(pod) {
			continue
		}
		next := annotationsFor(pod, v)
		if maps.Equal(next, pod.Annotations) || ctx.Err() != nil || c.Cluster.PausedIn(ctx, s.namespace) {
			continue
		}
		switch failure := annotate(ctx, c.Client, pod, next); {
		case failure == nil:
			c.record(ctx, changes(pod, next, v))
		case apierrors.IsConflict(failure):
			if err == nil {
				err = errOvertaken
			}
		case !apierrors.IsNotFound(failure):
			lasting = append(lasting, about(pod, typeCost, model.OutcomeFailed, journal.APIError(failure)))
			err = fmt.Errorf("annotate pod %s/%s: %w", pod.Namespace, pod.Name, failure)
		}
	}
	fresh, _ := c.Journal.Unreported(journal.Pass{Loop: typeCost, Key: loop.Key{Name: s.namespace}}, lasting)
	c.record(ctx, fresh)
	for _, code := range []model.Code{model.CodeOutsideUnits, model.CodeOverMaxCount, model.CodeManyPolicies, model.CodeOnEco} {
		if series := (prometheus.Labels{"namespace": s.namespace, "code": string(code)}); misplaced[code] > 0 {
			c.misplaced.With(series).Set(float64(misplaced[code]))
		} else {
			c.misplaced.Delete(series)
		}
	}
	return err
}

// changes says what a write did. Only the write that marks a pod as misplaced reports it, so a restart doesn't again.
func changes(pod *corev1.Pod, next map[string]string, v verdict) (actions []model.Action) {
	if next[corev1.PodDeletionCost] != pod.Annotations[corev1.PodDeletionCost] {
		a := about(pod, typeCost, model.OutcomeApplied, v.why)
		// An Event for each pod of each rollout would bury those that matter.
		a.Before, a.After, a.Regarding = costValues(pod.Annotations), costValues(next), model.Object{}
		actions = append(actions, a)
	}
	if code := next[model.KeyMisplaced]; code != "" && code != pod.Annotations[model.KeyMisplaced] {
		actions = append(actions, about(pod, typePlacement, model.OutcomeFailed, v.misplaced))
	}
	return actions
}

func about(pod *corev1.Pod, actionType string, outcome model.Outcome, why model.Note) model.Action {
	return journal.About(new(kube.Pod(pod, nil, nil)), "", actionType, outcome, why)
}

// record looks up each action's workload, which is too slow to do for those that were reported before.
func (c *Controller) record(ctx context.Context, actions []model.Action) {
	for _, a := range actions {
		var pod corev1.Pod
		if c.Client.Get(ctx, client.ObjectKey{Namespace: a.Workload.Namespace, Name: a.Pod}, &pod) == nil {
			a.Workload = c.Cluster.Identify(ctx, &pod).Workload()
		}
		c.Journal.Record(a)
	}
}
