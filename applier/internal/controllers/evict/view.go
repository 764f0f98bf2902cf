package evict

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/applier/internal/live"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
	"github.com/tare-k8s/tare/internal/rules/guard"
	"github.com/tare-k8s/tare/internal/rules/sizing"
)

// replicas lists a workload's unfinished pods, across all of its ReplicaSets or Jobs.
func (p *pass) replicas(ctx context.Context, w model.Workload) ([]*corev1.Pod, error) {
	if known, ok := p.workloads[w.Namespace]; ok {
		return known[w], nil
	}
	byOwner, known := map[live.Owner]model.Workload{}, map[model.Workload][]*corev1.Pod{}
	for _, pod := range p.Cluster.PodsIn(w.Namespace) {
		if kube.Finished(pod) {
			continue
		}
		workload, ok := byOwner[live.OwnerOf(pod)]
		if !ok {
			subject, err := p.Cluster.Subject(ctx, pod)
			if err != nil {
				return nil, err
			}
			workload = subject.Pod.Workload()
			byOwner[live.OwnerOf(pod)] = workload
		}
		known[workload] = append(known[workload], pod)
	}
	p.workloads[w.Namespace] = known
	return known[w], nil
}

// destinations starts with every node as it is. What a node's plan needs counts as taken,
// even if its pods don't request that yet: a replacement that took it would only move the shortage.
func (p *pass) destinations(ctx context.Context) (*fit.Cluster, error) {
	if p.nodes == nil {
		var list corev1.NodeList
		if err := p.Client.List(ctx, &list); err != nil {
			return nil, err
		}
		// The order decides which node an earlier replacement takes, and must not change between passes.
		slices.SortFunc(list.Items, func(a, b corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
		for i := range list.Items {
			node := &list.Items[i]
			p.nodes = append(p.nodes, fit.NewNode(node, p.Cluster.PodsOn(node.Name), p.snapshot.Nodes[node.Name].Needed))
		}
	}
	return fit.NewCluster(p.nodes), nil
}

// admission is the size that the webhook would give a new pod like this one.
func (p *pass) admission(s guard.Subject) *guard.Proposal {
	s.MaxRequests, s.OldResize = model.Resources{}, false
	if containers := p.snapshot.Workloads[s.Pod.Workload()]; len(containers) > 0 {
		s.MaxRequests = containers[0].MaxRequests
	}
	return sizing.Admission(s, p.snapshot.Evidence(s.Pod, true))
}

// successor is a pod as its replacement would reach the scheduler, but for the node's name.
func successor(pod *corev1.Pod, admission *guard.Proposal) *corev1.Pod {
	next := pod.DeepCopy()
	next.Status = corev1.PodStatus{}
	for _, c := range admission.Containers {
		kube.SetSize(kube.Container(next, c.Name), c.To)
	}
	return next
}
