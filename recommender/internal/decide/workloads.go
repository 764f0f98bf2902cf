package decide

import (
	"cmp"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/sizing"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// recommendations has a row for each container of each workload, in name order.
func (c *cluster) recommendations() []model.Recommendation {
	rows := slices.Grow([]model.Recommendation(nil), len(c.tracked))
	for w, pods := range c.podsOfWorkload {
		if c.replicas[w] > 0 {
			rows = append(rows, c.recommend(pods)...)
		}
	}
	c.next = c.nextPods()
	for _, next := range c.next {
		rows = append(rows, c.recommendIdle(next)...)
	}
	slices.SortFunc(rows, func(a, b model.Recommendation) int {
		return cmp.Or(
			cmp.Compare(a.Workload.Namespace, b.Workload.Namespace), cmp.Compare(a.Workload.Name, b.Workload.Name),
			cmp.Compare(a.Workload.Kind, b.Workload.Kind), cmp.Compare(a.Workload.Group, b.Workload.Group), cmp.Compare(a.Container, b.Container),
		)
	})
	return rows
}

// newestFirst lists the pods that show a workload's template: the active ones, or else all.
func newestFirst(pods []*model.Pod) []*model.Pod {
	if len(pods) == 1 {
		return pods
	}
	pods = slices.Clone(pods)
	if slices.ContainsFunc(pods, (*model.Pod).Active) {
		pods = slices.DeleteFunc(pods, func(pod *model.Pod) bool { return !pod.Active() })
	}
	slices.SortStableFunc(pods, func(a, b *model.Pod) int { return b.Created.Compare(a.Created) })
	return pods
}

// recommend sizes each container as the next pod would be, taking the newest pod that has it as the template.
func (c *cluster) recommend(pods []*model.Pod) []model.Recommendation {
	var rows []model.Recommendation
	for _, pod := range newestFirst(pods) {
		var sized []model.Recommendation
		for i, container := range pod.Containers {
			at := slices.IndexFunc(rows, func(row model.Recommendation) bool { return row.Container == container.Name })
			if at < 0 {
				if sized == nil {
					sized = c.size(pod, c.workloadEvidence(pod), pods)
				}
				at, rows = len(rows), append(rows, sized[i])
			}
			row := &rows[at]
			row.Current = model.Size{
				Requests: row.Current.Requests.Max(container.Current.Requests),
				Limits:   row.Current.Limits.Max(container.Current.Limits),
			}
			row.Replicas++
		}
	}
	return rows
}

// size gives a row for each container of a pod, as the webhook would size it. replicas show on which nodes it may run.
func (c *cluster) size(pod *model.Pod, evidence []model.Evidence, replicas []*model.Pod) []model.Recommendation {
	subject := c.subject(pod)
	subject.MaxRequests = c.maxRequests.ofWorkload(replicas)
	hourly := sizing.Hourly(subject, evidence)
	starting := hourly
	if slices.ContainsFunc(evidence, func(e model.Evidence) bool { return e.StartupCPU > 0 }) {
		starting = sizing.Admission(subject, evidence)
	}
	// The spec's strategies show the spec's request, and the start-up beside it.
	admission, admit := hourly, sizing.Hourly
	if c.calibrated() {
		admission, admit = starting, sizing.Admission
	}
	everywhere := subject
	if pod.Controller() == model.KindDaemonSet {
		everywhere.MaxRequests = c.maxRequests.ofEach(replicas)
	}
	static := sizing.Static(everywhere, evidence)
	burstable := sizing.AsBurstable(static, evidence)
	decoupled, decoupledStatic := sizing.AsDecoupled(static, evidence, admit), sizing.AsDecoupled(static, evidence, sizing.Static)

	rows := make([]model.Recommendation, len(evidence))
	for i, e := range evidence {
		change, fixed := &admission.Containers[i], &static.Containers[i]
		row := &rows[i]
		*row = model.Recommendation{
			Workload: pod.Workload(), Container: change.Name, Mode: subject.Mode(), Labels: c.chosenLabels(subject),
			Evidence: e, MaxRequests: subject.MaxRequests, Excluded: change.Excluded, TightensLimits: subject.TightensLimits(),
			Declared: change.Declared, Admission: change.To, Static: fixed.To.Requests, Burstable: burstable[i],
			Decoupled: decoupled[i], DecoupledStatic: decoupledStatic[i],
			Baseline: change.Declared.Requests, OneOff: oneOff(pod) && !e.Sufficient() && e.HistoryHours < podlessFor.Hours(),
		}
		if t := c.tracked[history.Key{Workload: row.Workload, Container: row.Container}]; t != nil {
			row.Baseline = row.Baseline.Max(t.firstDeclared)
		}
		if pod.Lineage().HasVariants() {
			row.Variant = pod.Variant()
		}
		if cpu := starting.Containers[i].To.Requests.CPU; cpu > hourly.Containers[i].To.Requests.CPU {
			row.StartupRequest = cpu
		}
		row.Notes, row.StaticNotes = slices.Clone(change.Notes), slices.Clone(fixed.Notes)
		for _, note := range remarks(row, static) {
			row.Notes, row.StaticNotes = row.Notes.With(note), row.StaticNotes.With(note)
		}
		row.Status, row.Reason = row.Notes.Status(), reason(row)
	}
	return rows
}

// oneOff reports whether a pod is a bare one or a Job's, and no label or CronJob gives it successors.
func oneOff(pod *model.Pod) bool {
	if len(pod.Owners) == 0 {
		return !pod.Static && pod.Workload().Name == pod.Name
	}
	return pod.Owners[0].Kind == model.KindJob && pod.Workload().Ref() == pod.Owners[0]
}

func (c *cluster) workloadEvidence(pod *model.Pod) []model.Evidence {
	evidence := make([]model.Evidence, len(pod.Containers))
	for i, container := range pod.Containers {
		evidence[i] = c.complete(c.history.Workload(history.KeyOf(pod, container.Name)), pod, &container)
	}
	return evidence
}

// chosenLabels gives the workloads that have the same ones a single map, which must not be changed.
func (c *cluster) chosenLabels(s guard.Subject) map[string]string {
	var chosen map[string]string
	var id string
	for _, key := range c.labels {
		if v, ok := s.Lookup(key); ok {
			if chosen == nil {
				chosen = map[string]string{}
			}
			chosen[key], id = v, id+key+"="+v+"\x00"
		}
	}
	if c.labelSets[id] == nil {
		c.labelSets[id] = chosen
	}
	return c.labelSets[id]
}
