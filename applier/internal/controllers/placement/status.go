package placement

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/policies"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// longestMessage is well under what the API server accepts in a condition.
const longestMessage = 1000

// writeStatuses goes on under a pause: a status changes no pod and no node.
func (c *Controller) writeStatuses(ctx context.Context, s *survey) (err error) {
	for _, e := range s.entries {
		o, failure := c.order(ctx, s, e)
		if failure != nil {
			return errors.Join(err, failure)
		}
		next := e.Object.DeepCopy()
		if next.Status = s.status(e, o, metav1.NewTime(c.Clock.Now())); equality.Semantic.DeepEqual(next.Status, e.Object.Status) {
			continue
		}
		// After a conflict, the newer policy brings a pass of its own.
		if failure := c.Client.Status().Update(ctx, next); client.IgnoreNotFound(failure) != nil && !apierrors.IsConflict(failure) {
			err = errors.Join(err, fmt.Errorf("write the status of ResourcePolicy %s/%s: %w", s.namespace, next.Name, failure))
		}
	}
	return err
}

func (s *survey) status(e policies.Entry, o order, now metav1.Time) scheduling.ResourcePolicyStatus {
	status := scheduling.ResourcePolicyStatus{ObservedGeneration: e.Object.Generation, Conditions: slices.Clone(e.Object.Status.Conditions)}
	set := func(kind string, is metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: is, Reason: reason, Message: fmt.Sprintf("%.*s", longestMessage, message),
			ObservedGeneration: e.Object.Generation, LastTransitionTime: now,
		})
	}
	if e.Invalid != nil {
		set(scheduling.ConditionValid, metav1.ConditionFalse, "InvalidSelector", e.Invalid.Error())
		for _, kind := range []string{
			scheduling.ConditionConflicting, scheduling.ConditionViolated, scheduling.ConditionDisplaced, scheduling.ConditionRolloutBlocked, scheduling.ConditionNodesSampled,
		} {
			set(kind, metav1.ConditionUnknown, "InvalidSelector", "")
		}
		return status
	}
	set(scheduling.ConditionValid, metav1.ConditionTrue, "Valid", "")

	// Each of the other conditions is true while there is a problem.
	problem := func(kind string, found bool, otherwise, reason, format string, args ...any) {
		if found {
			set(kind, metav1.ConditionTrue, reason, fmt.Sprintf(format, args...))
		} else {
			set(kind, metav1.ConditionFalse, otherwise, "")
		}
	}
	rivals, shared := s.rivals(e.Policy)
	problem(scheduling.ConditionConflicting, shared > 0, "NoSharedPods", "SharedPods", "%d of its pods are also selected by %s", shared, names(rivals))
	outside, over := s.count(e.Policy, &status)
	problem(scheduling.ConditionViolated, outside+over > 0, "NoMisplacedPods", "MisplacedPods", "pods outside the required units: %d; over a maxCount: %d", outside, over)

	remedy := "--evict would move them back"
	if s.config.Sizing.Evict {
		remedy = "they are moved back one at a time, unless they are protected or their budget holds them"
	}
	status.Displaced = o.displaced
	problem(scheduling.ConditionDisplaced, o.displaced > 0, "NoBetterRoom", "BetterUnitHasRoom", "units of higher priority have room for %d of its pods; %s", o.displaced, remedy)
	problem(scheduling.ConditionRolloutBlocked, len(o.blocked) > 0, "NoBlockedRollout", "MaxCountReached", "new pods wait for places that the other revision holds; "+
		"add pod-template-hash to matchLabelKeys, raise maxCount, or set maxUnavailable to 1 or more: %s", strings.Join(o.blocked, ", "))
	problem(scheduling.ConditionNodesSampled, o.sample > 0, "NoSampleSeen", "SchedulerSamples",
		"the scheduler offers only %d nodes for each pod, so pods may miss their best unit: set percentageOfNodesToScore: 100 in its configuration", o.sample)
	return status
}

// count fills in a status's numbers, and returns how many pods violate the policy in each way.
func (s *survey) count(policy *placement.Policy, status *scheduling.ResourcePolicyStatus) (outside, over int) {
	status.Units = make([]scheduling.UnitStatus, len(policy.Units))
	for _, unit := range policy.Units {
		status.Units[unit.Index].Name = unit.Name
	}
	for _, assigned := range s.assignments[policy.Name] {
		status.Pods++
		if assigned.Rank == policy.Outside() {
			if status.Outside++; violates(policy, assigned) {
				outside++
			}
			continue
		}
		unit := &status.Units[policy.Units[assigned.Rank].Index]
		if unit.Pods++; assigned.Over {
			unit.OverLimit++
			status.OverLimit++
		}
		if violates(policy, assigned) {
			over++
		}
	}
	summary := make([]string, len(status.Units))
	for i, unit := range status.Units {
		summary[i] = fmt.Sprintf("%s=%d", unit.Name, unit.Pods)
	}
	status.Summary = strings.Join(summary, " ")
	return outside, over
}

// rivals lists the other policies that select any of a policy's pods, pending ones too, and counts those pods.
func (s *survey) rivals(policy *placement.Policy) (rivals []*placement.Policy, shared int) {
	met := map[*placement.Policy]bool{}
	for i := range s.pods {
		if pod := &s.pods[i]; len(s.entries) > 1 && kube.Active(pod) && policy.Governs(pod) {
			if governing := s.entries.Governing(pod); len(governing) > 1 {
				shared++
				for _, other := range governing {
					met[other] = other != policy
				}
			}
		}
	}
	for _, e := range s.entries {
		if met[e.Policy] {
			rivals = append(rivals, e.Policy)
		}
	}
	return rivals, shared
}
