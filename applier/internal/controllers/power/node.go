package power

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/power"
)

// follow takes a node as far toward its plan as the guard allows.
func (r *reconciler) follow(ctx context.Context, p *pass, s *subject, plan *model.PowerPlan) error {
	v, blocking := r.judge(ctx, s, plan, r.cachedPodsOn)
	if r.differs(s, v.profile, r.caps.spec(plan, v.profile)) {
		// The caches may lack a pod that has just been bound, or the last pass's own writes.
		if err := s.reread(ctx, r.Manager.GetAPIReader()); err != nil || !eligible(s.node, &r.Config.Power) {
			return err
		}
		v, blocking = r.judge(ctx, s, plan, r.livePodsOn)
	}
	p.tally.add(v.profile, v.why.Skip, blocking)
	if v.why.Skip {
		p.actions = append(p.actions, s.about(typeSet, model.OutcomeSkipped, v.why))
	}
	spec := r.caps.spec(plan, v.profile)
	if err := r.change(ctx, p, s, v, spec); err != nil {
		return err
	}
	return r.writeStatus(ctx, s, status(plan, spec, p.watts))
}

// hold leaves a node as it is while the plan is stale, except that a sensitive pod still lifts its caps.
func (r *reconciler) hold(ctx context.Context, p *pass, s *subject) error {
	if i := slices.IndexFunc(s.twins, func(t *v1alpha1.NodeTwin) bool { return t.Spec.Profile == v1alpha1.Eco }); i >= 0 {
		// After a restart there may be no plan at all, but the twin shows which kind of cap the node takes.
		plan := model.PowerPlan{Node: s.name}
		if last := p.Power[s.name]; last != nil {
			plan = *last
		} else if s.twins[i].Spec.GPU != nil {
			plan.Hardware.GPU.Count = 1
		}
		plan.Profile = model.ProfileEco
		if v, blocking := r.judge(ctx, s, &plan, r.cachedPodsOn); v.why.Skip {
			p.tally.add(v.profile, true, blocking)
			spec := r.caps.spec(&plan, v.profile)
			if err := r.change(ctx, p, s, v, spec); err != nil {
				return err
			}
			return r.writeStatus(ctx, s, status(&plan, spec, p.watts))
		}
	}
	current := s.state(r.Config.Power.ProfileLabel)
	p.tally.add(current, true, 0)
	if current == model.ProfileDraining {
		p.actions = append(p.actions, s.about(typeSet, model.OutcomeSkipped, model.Note{Code: model.CodeStalePlan, Text: "the latest plan is too old to justify a downgrade"}))
	}
	return nil
}

// judge also counts the pods that stand in the way of a downgrade.
func (r *reconciler) judge(ctx context.Context, s *subject, plan *model.PowerPlan, podsOn func(context.Context, string) ([]*corev1.Pod, error)) (verdict, int) {
	cfg := &r.Config.Power
	now := situation{plan: plan, current: s.state(cfg.ProfileLabel), since: s.drainingSince(cfg.ProfileLabel)}
	// The time is taken first, so that the pods are those after the wait.
	at := r.Clock.Now()
	if plan.Profile == model.ProfileEco {
		var pods []*corev1.Pod
		pods, now.unread = podsOn(ctx, s.name)
		now.sensitive = sensitive(pods, cfg.ProfileLabel)
	}
	return guard(now, cfg.Guard, at), len(now.sensitive)
}

func (r *reconciler) cachedPodsOn(_ context.Context, node string) ([]*corev1.Pod, error) {
	return r.Cluster.PodsOn(node), nil
}

func (r *reconciler) livePodsOn(ctx context.Context, node string) ([]*corev1.Pod, error) {
	return live.ListPods(ctx, r.Manager.GetAPIReader(), client.MatchingFields{"spec.nodeName": node})
}

// sensitive converts only what Sensitive reads, as it runs over all pods of eco nodes at every poll.
func sensitive(pods []*corev1.Pod, label string) (names []string) {
	for _, pod := range pods {
		light := model.Pod{
			Meta: model.Meta{Annotations: pod.Annotations}, Phase: kube.Phase(pod.Status.Phase),
			Terminating: pod.DeletionTimestamp != nil, PowerClass: power.Classify(&pod.Spec, label),
		}
		if light.Sensitive() {
			names = append(names, pod.Namespace+"/"+pod.Name)
		}
	}
	slices.Sort(names)
	return names
}
