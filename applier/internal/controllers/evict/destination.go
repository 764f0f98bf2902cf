package evict

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// destinations starts with every node as it is, and gives the pods that wait for one their room first. What a node's plan
// needs counts as taken, even if its pods don't request that yet: a replacement that took it would only move the shortage.
func (p *pass) destinations(ctx context.Context) (*fit.Cluster, error) {
	if p.room != nil {
		return p.room.Clone(), nil
	}
	var (
		nodes      corev1.NodeList
		namespaces corev1.NamespaceList
	)
	if err := cmp.Or(p.Client.List(ctx, &nodes), p.Client.List(ctx, &namespaces)); err != nil {
		return nil, err
	}
	// The order decides which node an earlier pod takes, and must not change between passes.
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	all, labelled := make([]fit.Node, len(nodes.Items)), map[string]labels.Set{}
	for i := range all {
		node := &nodes.Items[i]
		all[i] = fit.NewNode(node, p.Cluster.PodsOn(node.Name), p.snapshot.Nodes[node.Name].Needed)
	}
	for i := range namespaces.Items {
		labelled[namespaces.Items[i].Name] = namespaces.Items[i].Labels
	}
	p.room = fit.NewCluster(all, labelled)

	waiting := p.Cluster.PodsOn("")
	slices.SortFunc(waiting, func(a, b *corev1.Pod) int { return cmp.Compare(a.UID, b.UID) })
	for _, pod := range waiting {
		if kube.Active(pod) && len(pod.Spec.SchedulingGates) == 0 {
			p.room.Place(fit.Pod{Pod: pod})
		}
	}
	return p.room.Clone(), nil
}

// findRoom places a candidate's replacement among the destinations, or says why it has nowhere to go.
func (p *pass) findRoom(ctx context.Context, c *candidate, destinations *fit.Cluster) model.Note {
	next := fit.Pod{Pod: successor(c.object, c.admission)}
	if what := p.unchecked(next.Pod); what != "" {
		return guard.Skip(model.CodeNowhereToGo, "Tare counts on no room for the pod, since it can't check %s", what)
	}
	if err := p.storage.complete(ctx, p.APIReader, &next); err != nil {
		return guard.Skip(model.CodeNowhereToGo, "Tare counts on no room for the pod, since it can't read its volumes: %v", err)
	}
	if _, fits := destinations.Place(next); fits {
		return model.Note{}
	}
	const full = "no other node that the pod may use has room for its replacement, and %s"
	if pool := p.growth(ctx, c.object.Spec.NodeName); pool.nodes <= destinations.Added() {
		return guard.Skip(model.CodeNowhereToGo, full, pool.why)
	}
	if !destinations.PlaceOnNewNode(next) {
		return guard.Skip(model.CodeNowhereToGo, full, "a new one like its own would not")
	}
	return model.Note{}
}

// unchecked adds Tare's own placement to what the search for room doesn't know.
func (p *pass) unchecked(pod *corev1.Pod) string {
	entries, known := p.Policies.In(pod.Namespace)
	if !known || len(entries.Governing(pod)) > 0 {
		return "the limits of its ResourcePolicy"
	}
	return fit.Unchecked(pod, p.Config.Placement.SchedulerName)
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
