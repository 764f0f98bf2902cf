package resize

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/applier/internal/podsize"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

const (
	// soaksWatched is for how many soaks a step stays suspect.
	soaksWatched = 3
	// harmfulStall is the share of time spent waiting for CPU that undoes a step, if it is also twice that before.
	harmfulStall = model.FullCPUWait / 4
)

// setback says what has gone wrong with a pod since a recent step, by its status; else it is empty.
func setback(pod *corev1.Pod, s podsize.Step, now time.Time, soak time.Duration) string {
	if now.Sub(s.At) >= soaksWatched*soak {
		return ""
	}
	restarting := false
	for _, name := range slices.Sorted(maps.Keys(s.Before)) {
		allowed := s.Before[name].Restarts
		if s.Before[name].Restarting {
			allowed, restarting = allowed+1, true
		}
		if status := kube.Status(pod, name); status != nil && status.RestartCount > allowed {
			return fmt.Sprintf("container %s restarted after a shrink", name)
		}
	}
	// A container that the step restarted has the soak to become Ready again.
	ready := kube.ReadySince(pod)
	if restarting && (now.Sub(s.At) < soak || !ready.IsZero()) || !ready.IsZero() && !ready.After(s.At) {
		return ""
	}
	return "the pod lost readiness after a shrink"
}

// cpuStall says if the latest run shows CPU stall that came with a recent step; else it is empty.
func (p *pass) cpuStall(pod *pod) string {
	s := pod.state.Step
	if since := p.snapshot.Through.Sub(s.At); since <= 0 || since >= soaksWatched*p.Config.Applier.Canary.Soak {
		return ""
	}
	for _, c := range pod.subject.Pod.Containers {
		was, plan := s.Before[c.Name], pod.planned(c.Name)
		if plan != nil && c.Current.Requests.CPU < was.Size.Requests.CPU && plan.CPUWait >= max(harmfulStall, 2*was.CPUStall) {
			return fmt.Sprintf("container %s waited for CPU %d%% of the time after a shrink", c.Name, 100*plan.CPUWait/model.FullCPUWait)
		}
	}
	return ""
}

// harm says why a pod's latest step is to be rolled back; else it is empty.
func (p *pass) harm(pod *pod) string {
	return cmp.Or(setback(pod.object, pod.state.Step, p.now, p.Config.Applier.Canary.Soak), p.cpuStall(pod))
}

// rollBack undoes a step that did harm, and reports whether there was one. The size
// before the step is then held for the whole workload. It needs no fresh plan.
func (p *pass) rollBack(ctx context.Context, pod *pod) bool {
	canary, s := &p.Config.Applier.Canary, pod.state.Step
	reason := p.harm(pod)
	if reason == "" {
		p.revisit(s.At.Add(canary.Soak))
		return false
	}

	why := model.Note{Code: model.CodeRolledBack, Text: reason}
	holds := map[string]model.Incidents{}
	back := guard.Propose(pod.subject, guard.Urgent)
	for i := range back.Containers {
		c := &back.Containers[i]
		good, known := s.Before[c.Name]
		if !known {
			continue
		}
		back.AtLeast(c, good.Size, why, model.CPU, model.Memory)
		if good.Size.Limits.Memory == 0 && c.From.Limits.Memory > 0 {
			back.LiftLimit(c)
		}
		if c.To != c.From {
			hold := model.RollbackHold{Until: s.At.Add(soaksWatched*canary.Soak + canary.Hold), Size: good.Size, Reason: reason}
			holds[c.Name] = model.Incidents{RollbackHold: hold}
		}
	}
	next := pod.state
	next.Step = podsize.Step{}
	// The step is forgotten only once the size is back, so a crash in between repeats the rollback.
	p.write(ctx, podsize.Write{
		Type: "rollback", Why: why, Pod: pod.object, Proposal: back.Guard(), After: next.Save,
		Before: func(object *corev1.Pod) { podsize.RecordIncidents(object, holds, p.now) },
	})
	p.actions = append(p.actions, slices.DeleteFunc(journal.Notes(back, "rollback"), func(a model.Action) bool { return a.Code == why.Code })...)
	return true
}
