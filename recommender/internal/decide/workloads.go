package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/guard"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/sizing"
	"github.com/tare-k8s/tare/recommender/internal/history"
)

// podlessFor is how long a workload without pods stays listed. A CronJob stays for the whole week.
const podlessFor = 24 * time.Hour

// recommendations has a row for each container of each workload, in name order.
func (c *cluster) recommendations() []model.Recommendation {
	rows := slices.Grow([]model.Recommendation(nil), len(c.tracked))
	for _, pods := range c.podsOfWorkload {
		rows = append(rows, c.recommend(pods)...)
	}
	for _, pod := range c.standIns() {
		rows = append(rows, c.recommend([]*model.Pod{pod})...)
	}
	slices.SortFunc(rows, func(a, b model.Recommendation) int {
		return cmp.Or(
			cmp.Compare(a.Workload.Namespace, b.Workload.Namespace), cmp.Compare(a.Workload.Name, b.Workload.Name),
			cmp.Compare(a.Workload.Kind, b.Workload.Kind), cmp.Compare(a.Container, b.Container),
		)
	})
	return rows
}

// standIns makes up a finished pod, with no requests, for each workload that only history knows.
func (c *cluster) standIns() map[model.Workload]*model.Pod {
	pods := map[model.Workload]*model.Pod{}
	for key := range c.history.Keys() {
		gone := key.Kind == model.KindPod || key.Kind != model.KindCronJob && c.history.Idle(key) > podlessFor
		if gone || len(c.podsOfWorkload[key.Workload]) > 0 {
			continue
		}
		if pods[key.Workload] == nil {
			pods[key.Workload] = &model.Pod{Namespace: key.Namespace, Phase: model.Finished, Owners: []model.Ref{{Kind: key.Kind, Name: key.Name}}}
		}
		pods[key.Workload].Containers = append(pods[key.Workload].Containers, model.Container{Name: key.Container})
	}
	return pods
}

// newestFirst lists the pods that show a workload's template: the active ones, or else all.
func newestFirst(pods []*model.Pod) []*model.Pod {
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
	room := c.rooms.ofWorkload(pods)
	for _, pod := range newestFirst(pods) {
		var sized []model.Recommendation
		for i, container := range pod.Containers {
			at := slices.IndexFunc(rows, func(row model.Recommendation) bool { return row.Container == container.Name })
			if at < 0 {
				if sized == nil {
					sized = c.size(pod, room)
				}
				at, rows = len(rows), append(rows, sized[i])
			}
			row := &rows[at]
			row.Current = model.Size{
				Requests: row.Current.Requests.Max(container.Current.Requests),
				Limits:   row.Current.Limits.Max(container.Current.Limits),
			}
			if pod.Active() {
				row.Replicas++
			}
		}
	}
	return rows
}

func (c *cluster) size(pod *model.Pod, room model.Resources) []model.Recommendation {
	subject := c.subject(pod)
	subject.Room = room
	evidence := c.workloadEvidence(pod)
	admission, static := sizing.Hourly(subject, evidence), sizing.Static(subject, evidence)
	rows := make([]model.Recommendation, len(evidence))
	for i, e := range evidence {
		change := admission.Containers[i]
		rows[i] = model.Recommendation{
			Workload: pod.Workload(), Container: change.Name, Mode: subject.Mode(), Labels: c.chosenLabels(subject),
			Evidence: e, Room: room,
			Status: change.Notes.Status(), Reason: change.Notes.Reason(), Held: change.Held,
			Declared: change.Declared, Admission: change.To, Static: static.Containers[i].To.Requests,
			Notes: change.Notes, StaticNotes: static.Containers[i].Notes,
		}
		if e.StartupCPU > change.To.Requests.CPU.Amount() {
			if cpu := sizing.Admission(subject, evidence).Containers[i].To.Requests.CPU; cpu > change.To.Requests.CPU {
				rows[i].StartupRequest = cpu
			}
		}
	}
	return rows
}

func (c *cluster) workloadEvidence(pod *model.Pod) []model.Evidence {
	evidence := make([]model.Evidence, len(pod.Containers))
	for i, container := range pod.Containers {
		key := history.Key{Workload: pod.Workload(), Container: container.Name}
		evidence[i] = c.complete(c.history.Workload(key), key)
	}
	return evidence
}

func (c *cluster) chosenLabels(s guard.Subject) map[string]string {
	var chosen map[string]string
	for _, key := range c.labels {
		if v, ok := s.Lookup(key); ok {
			if chosen == nil {
				chosen = map[string]string{}
			}
			chosen[key] = v
		}
	}
	return chosen
}
