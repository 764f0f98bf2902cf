// Package heal answers an OOM kill at once, by raising the memory limit in place.
// It works from the pod's status alone, so it needs neither a run nor the database.
package heal

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/applier/internal/stage"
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

type healer struct {
	*stage.Stage
	denials *podsize.Denials
}

// Setup watches for pods that show a recent OOM kill.
func Setup(_ context.Context, s *stage.Stage) error {
	if err := (lastKills{s}).register(); err != nil {
		return err
	}
	h := healer{s, &podsize.Denials{}}
	return s.AddPodReconciler(stage.PodReconciler{Name: actionType, Reconcile: h.reconcile, Again: time.Minute, Concerns: func(pod *corev1.Pod) bool {
		killed := func(status corev1.ContainerStatus) bool { return !podsize.RecentKill(&status, s.Clock.Now()).IsZero() }
		return slices.ContainsFunc(pod.Status.ContainerStatuses, killed) || slices.ContainsFunc(pod.Status.InitContainerStatuses, killed)
	}})
}

// reconcile records each kill on the pod, and then raises the limit to what the record
// calls for. So a pass that fails halfway is finished by the next, and none raises twice.
func (h healer) reconcile(ctx context.Context, pod *corev1.Pod, subject guard.Subject) ([]model.Action, error) {
	if subject.Mode() != model.ModeApply || !subject.Pod.Active() {
		return nil, nil
	}
	for i := range subject.Pod.Containers {
		// A container that is down has nothing to lose by a restart.
		if c := &subject.Pod.Containers[i]; kube.Status(pod, c.Name) != nil && kube.Status(pod, c.Name).State.Running == nil {
			c.RestartsOnResize = model.PerResource[bool]{}
		}
	}
	p := guard.Propose(subject, guard.Urgent)
	plan, kills := h.Plans.Latest(), map[string]model.Incidents{}
	state, open := podsize.StateOf(pod), raises{}
	maps.Copy(open, state.Raises)
	why := model.Note{Code: model.CodeOOM, Text: "the container was OOM-killed"}
	for i := range p.Containers {
		c := &p.Containers[i]
		status := kube.Status(pod, c.Name)
		at := podsize.RecentKill(status, subject.Now)
		if at.IsZero() {
			c.Held, c.Notes = model.PerResource[bool]{true, true}, nil
			continue
		}
		if r := plan.Recommendation(plan.WorkloadOf(subject.Pod), c.Name); r != nil {
			c.Known = c.Known.Merge(r.Incidents, subject.Now)
		}
		limit := open.inForce(status, podsize.Running(pod, c.Container).Limits.Memory)
		if kill, isNew := identify(c, at, limit); isNew {
			kills[c.Name] = model.Incidents{Kills: []model.Kill{kill}}
			c.Known = c.Known.Merge(kills[c.Name], subject.Now)
		}
		if c.From.Limits.Memory == 0 {
			// The guard rails bring its declared request back.
			c.Note(guard.Skip(model.CodeNoLimit, "the container has no memory limit to raise: its node ran out of memory"))
		}
		c.Held[model.CPU] = true
		if sizing.Heal(p, c); open.nudge(p, c, status) {
			why.Text = "the container was raised while it was down, and the kubelet lifts the pod's limit only for one that runs"
		}
	}
	infeasible := state.Refusal.Avoid(p.Guard())
	podsize.Sequence(pod, p, h.denials)
	for i := range p.Containers {
		open.track(p, &p.Containers[i], kube.Status(pod, p.Containers[i].Name))
	}
	state.Raises = open

	write := podsize.Write{
		Type: actionType, Why: why, Pod: pod, Proposal: p, Denials: h.denials,
		Before: func(pod *corev1.Pod) {
			podsize.RecordIncidents(pod, kills, subject.Now)
			state.Save(pod)
		},
	}
	stopped := obstacles(p)
	if infeasible != (model.Note{}) {
		stopped = append(stopped, journal.About(p.Pod, "", actionType, model.OutcomeRefused, infeasible))
	}
	actions, err := write.Do(ctx, h.Client())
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
	if i := slices.IndexFunc(c.Known.Kills, func(k model.Kill) bool { return k.At.Equal(at) }); i >= 0 {
		kill.Limit = min(kill.Limit, c.Known.Kills[i].Limit)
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
