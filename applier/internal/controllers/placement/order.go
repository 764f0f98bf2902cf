package placement

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/applier/internal/policies"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

// order is what keeps a policy's pods from filling its units in order.
type order struct {
	displaced int32
	// blocked names the workloads whose rollout can't go on.
	blocked []string
	// sample is the number of nodes that the scheduler looks at; 0 for all.
	sample int
}

func (c *Controller) order(ctx context.Context, s *survey, e policies.Entry) (o order, _ error) {
	if e.Invalid != nil {
		return o, nil
	}
	vacancies := e.Policy.Vacancies(e.Policy.Assign(s.pods, s.nodeLabels), policies.ProfileLabel(c.Config))
	o.sample, o.blocked = c.Samples.Size(s.namespace, e.Policy.Name), c.blockedRollouts(ctx, s, e.Policy, vacancies)
	candidates := vacancies.Candidates()
	if len(candidates) == 0 {
		return o, nil
	}
	room, err := c.recentRoom(ctx)
	if s.unsettled = true; err != nil {
		return o, err
	}
	vacancies.Serve(room, s.pods, s.nodeLabels)
	for _, a := range candidates {
		if vacancies.Take(room, fit.Pod{Pod: a.Pod}, a.Rank) {
			o.displaced++
		}
	}
	return o, nil
}

// blockedRollouts finds pods that wait behind their own workload's other revision, while none of its pods starts or ends.
func (c *Controller) blockedRollouts(ctx context.Context, s *survey, policy *placement.Policy, vacancies *placement.Vacancies) (blocked []string) {
	workloads := map[live.Owner]model.Workload{}
	workloadOf := func(pod *corev1.Pod) model.Workload {
		owner := live.OwnerOf(pod)
		if _, known := workloads[owner]; !known {
			workloads[owner] = c.Cluster.Identify(ctx, pod).Workload()
		}
		return workloads[owner]
	}
	seen := map[live.Owner]bool{}
	for i := range s.pods {
		pod := &s.pods[i]
		if !placement.Waits(pod) || !policy.Governs(pod) || seen[live.OwnerOf(pod)] {
			continue
		}
		// The scheduler may not have come to it yet.
		if s.unsettled = true; c.Clock.Since(pod.CreationTimestamp.Time) < c.Config.Applier.PollInterval {
			continue
		}
		seen[live.OwnerOf(pod)] = true
		own := workloadOf(pod)
		held := slices.ContainsFunc(vacancies.Blockers(pod), func(a placement.Assignment) bool { return workloadOf(a.Pod) == own })
		if held && !slices.ContainsFunc(s.pods, func(other corev1.Pod) bool { return inTransit(&other) && workloadOf(&other) == own }) {
			blocked = append(blocked, own.Kind+" "+own.Name)
		}
	}
	slices.Sort(blocked)
	return slices.Compact(blocked)
}

// inTransit reports whether a bound pod is starting or ending.
func inTransit(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && !kube.Finished(pod) && (pod.DeletionTimestamp != nil || kube.ReadySince(pod).IsZero())
}

// sharedRoom serves all namespaces for a poll interval, since it takes a look at every pod of the cluster.
type sharedRoom struct {
	sync.Mutex
	cluster *fit.Cluster
	at      time.Time
}

func (c *Controller) recentRoom(ctx context.Context) (_ *fit.Cluster, err error) {
	r := &c.room
	r.Lock()
	defer r.Unlock()
	if r.cluster == nil || c.Clock.Since(r.at) >= c.Config.Applier.PollInterval {
		if r.cluster, err = c.Cluster.Room(ctx, func(string) model.Resources { return model.Resources{} }); err != nil {
			return nil, err
		}
		r.at = c.Clock.Now()
	}
	return r.cluster.Clone(), nil
}
