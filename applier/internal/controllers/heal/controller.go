// Package heal answers an OOM kill at once, by raising the memory limit in place.
// It works from the pod's status alone, so it needs neither a run nor the database.
package heal

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/applier/internal/optimistic"
	"github.com/tare-k8s/tare/applier/internal/plans"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

const (
	actionType = "heal"
	// actuation is how long a raise may take to reach the container. A kill within it was under the old limit.
	actuation = 5 * time.Second
)

// Controller heals the pods in apply mode.
type Controller struct {
	Client  client.Client
	Cluster *live.Cluster
	Plans   *plans.Poller
	Journal *journal.Journal
	Clock   clock.PassiveClock
	Metrics prometheus.Registerer

	denials podsize.Denials
}

// Register watches for pods that show a recent OOM kill.
func (c *Controller) Register(_ context.Context, m *loop.Manager) error {
	if c.Metrics != nil {
		if err := c.Metrics.Register(prometheus.CollectorFunc(c.lastKills)); err != nil {
			return err
		}
	}
	return m.AddLoop(&loop.Loop{Name: actionType, Reconcile: c.Reconcile, ForPod: func(pod *corev1.Pod) (loop.Key, bool) {
		return client.ObjectKeyFromObject(pod), c.killed(pod)
	}})
}

func (c *Controller) killed(pod *corev1.Pod) bool {
	recently := func(status corev1.ContainerStatus) bool { return !podsize.RecentKill(&status, c.Clock.Now()).IsZero() }
	return slices.ContainsFunc(pod.Status.ContainerStatuses, recently) || slices.ContainsFunc(pod.Status.InitContainerStatuses, recently)
}

// Reconcile heals one pod. It looks again every minute, for changes that no pod event shows.
func (c *Controller) Reconcile(ctx context.Context, key loop.Key) (time.Duration, error) {
	pod, pass := &corev1.Pod{}, journal.Pass{Loop: actionType, Key: key}
	if err := c.Client.Get(ctx, key, pod); err != nil || !c.killed(pod) {
		c.Journal.RecordPass(pass)
		return 0, client.IgnoreNotFound(err)
	}
	subject, err := c.Cluster.Subject(ctx, pod)
	if err != nil {
		return 0, err
	}
	actions, err := c.heal(ctx, pod, subject)
	if optimistic.Overtaken(err) {
		return 0, nil
	}
	if c.Journal.RecordPass(pass, actions...); err != nil {
		return 0, err
	}
	return time.Minute, nil
}

// heal records each kill on the pod, and then raises the limit to what the record
// calls for. So a pass that fails halfway is finished by the next, and none raises twice.
func (c *Controller) heal(ctx context.Context, pod *corev1.Pod, subject guard.Subject) ([]model.Action, error) {
	if subject.Mode() != model.ModeApply || !subject.Pod.Active() {
		return nil, nil
	}
	for i := range subject.Pod.Containers {
		// A container that is down has nothing to lose by a restart.
		if container := &subject.Pod.Containers[i]; kube.Status(pod, container.Name) != nil && kube.Status(pod, container.Name).State.Running == nil {
			container.RestartsOnResize = model.PerResource[bool]{}
		}
	}
	p := guard.Propose(subject, guard.Urgent)
	plan, kills := c.Plans.Latest(), map[string]model.Incidents{}
	state, open := podsize.StateOf(pod), raises{}
	maps.Copy(open, state.Raises)
	why := model.Note{Code: model.CodeOOM, Text: "the container was OOM-killed"}
	for i := range p.Containers {
		container := &p.Containers[i]
		status := kube.Status(pod, container.Name)
		at := podsize.RecentKill(status, subject.Now)
		if at.IsZero() {
			container.Excluded, container.Notes = model.PerResource[bool]{true, true}, nil
			continue
		}
		if r := plan.Recommendation(plan.WorkloadOf(subject.Pod), container.Name); r != nil {
			container.AllIncidents = container.AllIncidents.Merge(r.Incidents, subject.Now)
		}
		limit := open.inForce(status, podsize.Running(pod, container.Container).Limits.Memory)
		if kill, isNew := identify(container, at, limit); isNew {
			kills[container.Name] = model.Incidents{Kills: []model.Kill{kill}}
			container.AllIncidents = container.AllIncidents.Merge(kills[container.Name], subject.Now)
		}
		if container.From.Limits.Memory == 0 {
			// The guard rails bring its declared request back.
			container.Note(guard.Skip(model.CodeNoLimit, "the container has no memory limit to raise: its node ran out of memory"))
		}
		container.Excluded[model.CPU] = true
		if sizing.Heal(p, container); open.nudge(p, container, status) {
			why.Text = "the container was raised while it was down, and the kubelet lifts the pod's limit only for one that runs"
		}
	}
	infeasible := state.Refusal.Avoid(p.Guard())
	podsize.Sequence(pod, p, &c.denials)
	for i := range p.Containers {
		open.track(p, &p.Containers[i], kube.Status(pod, p.Containers[i].Name))
	}
	state.Raises = open

	write := podsize.Write{
		Type: actionType, Why: why, Pod: pod, Proposal: p, Denials: &c.denials,
		Before: func(pod *corev1.Pod) {
			podsize.RecordIncidents(pod, kills, subject.Now)
			state.Save(pod)
		},
	}
	stopped := obstacles(p)
	if infeasible != (model.Note{}) {
		stopped = append(stopped, journal.About(p.Pod, "", actionType, model.OutcomeRefused, infeasible))
	}
	actions, err := write.Do(ctx, c.Client)
	return append(actions, stopped...), err
}

// identify pairs a kill with the limit that it was under, and reports whether the pod's record lacks it.
func identify(c *guard.Change, at time.Time, running model.Bytes) (model.Kill, bool) {
	kill := model.Kill{At: at, Limit: running}
	for _, earlier := range c.Incidents.Kills {
		if !earlier.At.Before(at) {
			return kill, false
		}
		if at.Sub(earlier.At) < actuation {
			kill.Limit = min(kill.Limit, earlier.Limit)
		}
	}
	// If a run has seen the kill first, the limit may have been raised since.
	if i := slices.IndexFunc(c.AllIncidents.Kills, func(k model.Kill) bool { return k.At.Equal(at) }); i >= 0 {
		kill.Limit = min(kill.Limit, c.AllIncidents.Kills[i].Limit)
	}
	return kill, true
}

// obstacles lists what stood in the way. What needs a person is a refusal, which makes an Event.
func obstacles(p *guard.Proposal) []model.Action {
	actions := slices.DeleteFunc(journal.Notes(p, actionType), func(a model.Action) bool { return a.Code == model.CodeOOM })
	for i := range actions {
		if actions[i].Code == model.CodeProbableLeak || actions[i].Code == model.CodeNeedsRestart {
			actions[i].Outcome = model.OutcomeRefused
		}
	}
	return actions
}
