package qos

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/qos"
)

// schedule follows the ConfigMap and the clock, and queues the pods that these bear on.
type schedule struct {
	*Controller
	source  *configMap
	metrics metrics
	// active holds the policies last announced as Active, by their String.
	active map[string]*qos.Policy
	swept  time.Time
}

// check runs at each change of the ConfigMap and each edge of a window, and polls in case the clock is set.
func (s *schedule) check(ctx context.Context, _ loop.Key) (time.Duration, error) {
	wait := s.Config.Applier.PollInterval
	policies, valid := s.source.read(ctx)
	if policies == nil {
		return wait, nil
	}
	now, interval := s.Clock.Now(), qos.DefaultCheckInterval
	for _, p := range policies.Policies() {
		if p.Enabled {
			interval = min(interval, max(p.CheckInterval, time.Second))
			wait = min(wait, p.NextChange(now).Sub(now))
		}
	}
	// The announcements go first, ahead of the pods' many Events.
	edge := s.announce(policies, now)
	if reloaded := s.policies.Swap(policies) != policies; reloaded || edge || now.Sub(s.swept).Abs() >= interval {
		s.swept = now
		s.metrics.publish(policies, valid, now, s.sweep(ctx))
	}
	wait = min(wait, interval-now.Sub(s.swept).Abs()) - s.Clock.Since(now)
	return max(wait, time.Millisecond), nil
}

// announce records the policies that have become Active or have Expired, and reports whether there were any.
func (s *schedule) announce(policies *qos.Config, now time.Time) bool {
	var expired, begun []model.Action
	active := map[string]*qos.Policy{}
	for _, p := range policies.Policies() {
		if !p.Active(now) {
			continue
		}
		if active[p.String()] = p; s.active[p.String()] == nil {
			action := s.about(p, model.CodeQoSActive, fmt.Sprintf("is Active until %s, at level %d", p.NextChange(now).Format(time.RFC3339), p.Level))
			action.After = map[string]int64{levelKey: int64(p.Level)}
			begun = append(begun, action)
		}
	}
	for name, p := range s.active {
		if active[name] == nil {
			action := s.about(p, model.CodeQoSExpired, "has Expired")
			action.Before = map[string]int64{levelKey: int64(p.Level)}
			expired = append(expired, action)
		}
	}
	s.active = active
	s.Journal.Record(append(expired, begun...)...)
	return len(expired)+len(begun) > 0
}

func (s *schedule) about(p *qos.Policy, code model.Code, text string) model.Action {
	action := s.source.about(typeWindow, model.OutcomeApplied, model.Note{Code: code, Text: p.String() + " " + text})
	action.Workload.Kind, action.Workload.Name = "TimeBasedQoSPolicy", p.Name
	return action
}

// sweep passes on the pods that need a change, and counts those that carry each policy's level.
func (s *schedule) sweep(ctx context.Context) map[string]int {
	podsByPolicy := map[string]int{}
	for pod := range s.Cluster.Pods() {
		next := s.plan(ctx, pod)
		if policy := next.from.Mark.Policy; policy != "" {
			podsByPolicy[policy]++
		}
		if next.needed() {
			s.pods.Add(client.ObjectKeyFromObject(pod), 0)
		}
	}
	return podsByPolicy
}
