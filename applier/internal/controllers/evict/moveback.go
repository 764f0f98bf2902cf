package evict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/policies"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// moveBack evicts at most one pod for which a better unit of its policy has room, as after a rollout.
func (p *pass) moveBack(ctx context.Context) (err error) {
	if p.Config.Placement.Extender.Listen == "" || p.recent.limits(p.now, p.Config.Applier.Eviction.Interval) {
		return nil
	}
	for _, namespace := range slices.Sorted(slices.Values(p.Policies.Namespaces())) {
		entries, known := p.Policies.In(namespace)
		for _, e := range entries {
			if known && e.Invalid == nil && !p.evicted && !p.Cluster.PausedIn(ctx, namespace) {
				err = errors.Join(err, p.moveBackUnder(ctx, e.Policy, entries))
			}
		}
	}
	return err
}

func (p *pass) moveBackUnder(ctx context.Context, policy *placement.Policy, entries policies.Entries) error {
	var pods corev1.PodList
	if err := p.Client.List(ctx, &pods, client.InNamespace(policy.Namespace)); err != nil {
		return err
	}
	vacancies := policy.Vacancies(policy.Assign(pods.Items, p.Cluster.NodeLabels(ctx)), policies.ProfileLabel(p.Config))
	displaced := slices.DeleteFunc(vacancies.Candidates(), func(a placement.Assignment) bool { return len(entries.Governing(a.Pod)) > 1 })
	if len(displaced) == 0 {
		return nil
	}
	room, err := p.destinations(ctx)
	if err != nil {
		return err
	}
	vacancies.Serve(room, pods.Items, p.Cluster.NodeLabels(ctx))
	// Replicas share their budget, so one refusal stands for all. One skip is enough to tell of them, too.
	refused, skipped := map[live.Owner]bool{}, map[live.Owner]bool{}
	for _, a := range displaced {
		owner := live.OwnerOf(a.Pod)
		if refused[owner] {
			continue
		}
		c, err := p.examineDisplaced(ctx, a.Pod)
		if err != nil {
			return err
		}
		// Volumes are read, and obstacles told, only for a pod that has somewhere to go.
		if _, found := vacancies.Find(room, fit.Pod{Pod: successor(a.Pod, c.admission)}, a.Rank); !found {
			continue
		}
		next, why := fit.Pod{}, c.obstacle
		if why == (model.Note{}) {
			next, why = p.replacement(ctx, c)
		}
		if why != (model.Note{}) {
			if !skipped[owner] {
				p.note(c.about(model.OutcomeSkipped, why))
			}
			skipped[owner] = true
			continue
		}
		unit, found := vacancies.Find(room, next, a.Rank)
		if !found {
			continue
		}
		stays, err := p.evictDisplaced(ctx, c, policy.Above(a.Rank), fmt.Sprintf("policy %s, unit %s: it has a higher priority, and room for the pod", policy.Name, unit.Name))
		if !stays {
			return err
		}
		refused[owner] = true
		p.note(c.about(model.OutcomeRefused, p.refused[a.Pod.UID]))
	}
	return nil
}

func (p *pass) evictDisplaced(ctx context.Context, c *candidate, better int, why string) (refused bool, _ error) {
	if err := request(ctx, p.Core, c.object, true); err != nil {
		return p.failed(c, err)
	}
	// A pass can outlast the start of a pause.
	if p.Cluster.PausedIn(ctx, c.object.Namespace) {
		return false, nil
	}
	entry := newRecord(c.object, c.admission.Pod.Workload(), c.replicas, p.Clock.Now())
	entry.Better = better
	return p.evict(ctx, c, entry, model.Note{Code: model.CodeDisplaced, Text: why})
}

// examineDisplaced goes by the declared size, unless the webhook will give another.
func (p *pass) examineDisplaced(ctx context.Context, pod *corev1.Pod) (*candidate, error) {
	subject, err := p.Cluster.Subject(ctx, pod)
	if err != nil {
		return nil, err
	}
	c, workload := &candidate{object: pod, admission: guard.Propose(subject, guard.AtAdmission)}, subject.Pod.Workload()
	if subject.Mode() == model.ModeApply && p.stop == (model.Note{}) {
		c.admission = p.admission(subject)
	}
	c.replicas, err = p.replicas(ctx, workload)
	c.obstacle = cmp.Or(p.pinned(subject, pod), p.recent.blocksMoveBack(workload), rollout(pod, c.replicas), disruption(pod, c.replicas))
	return c, err
}

// pinned says why a pod is not moved back at all; zero if it may be. Placement works in recommend mode too.
func (p *pass) pinned(s guard.Subject, pod *corev1.Pod) model.Note {
	scheduler := p.Config.Placement.SchedulerName
	switch {
	case s.Mode() == model.ModeOff:
		return guard.Skip(model.CodeModeOff, "the pod's mode is off")
	case !serving(pod):
		return guard.Skip(model.CodeNotRunning, "the pod is not Ready")
	case scheduler != "" && nextScheduler(pod, p.Config, p.Namespace) != scheduler:
		return guard.Skip(model.CodeNowhereToGo, "the pod's replacement would not go to the scheduler %s", scheduler)
	}
	return s.Protection()
}

// nextScheduler is the one that the replacement of a policy's pod goes to. own is Tare's namespace.
func nextScheduler(pod *corev1.Pod, cfg *config.Config, own string) string {
	if cfg.Applier.Webhook.On() && pod.Namespace != own && pod.Spec.SchedulerName == corev1.DefaultSchedulerName {
		return cmp.Or(cfg.Placement.SchedulerName, pod.Spec.SchedulerName)
	}
	return pod.Spec.SchedulerName
}

// rollout says that a workload has pods of several revisions, which are still to move by themselves; zero if it has not.
func rollout(pod *corev1.Pod, replicas []*corev1.Pod) model.Note {
	// A StatefulSet owns all its revisions itself.
	const revision = appsv1.ControllerRevisionHashLabelKey
	if slices.ContainsFunc(replicas, func(other *corev1.Pod) bool {
		return live.OwnerOf(other) != live.OwnerOf(pod) || other.Labels[revision] != pod.Labels[revision]
	}) {
		return guard.Skip(model.CodeWorkloadBusy, "the workload is being rolled out")
	}
	return model.Note{}
}

// rank is that of a bound pod's unit. A pod without one policy has the worst.
func (p *pass) rank(ctx context.Context, pod *corev1.Pod) int {
	entries, _ := p.Policies.In(pod.Namespace)
	node, known := p.Cluster.NodeLabels(ctx)(pod.Spec.NodeName)
	if governing := entries.Governing(pod); known && len(governing) == 1 {
		return governing[0].Rank(node)
	}
	return math.MaxInt
}
