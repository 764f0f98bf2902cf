package live

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

// Room starts with every node as it is, and gives the pods that wait for one their room first.
// The pods of a node count as requesting at least what needed says.
func (c *Cluster) Room(ctx context.Context, needed func(node string) model.Resources) (*fit.Cluster, error) {
	var (
		nodes      corev1.NodeList
		namespaces corev1.NamespaceList
	)
	if err := cmp.Or(c.cache.List(ctx, &nodes), c.cache.List(ctx, &namespaces)); err != nil {
		return nil, err
	}
	// The order decides which node an earlier pod takes, and must not change between passes.
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	// The scheduler keeps a nominated pod's room for it, also while that is too little because its victims are still ending.
	nominated := map[string][]*corev1.Pod{}
	for _, pod := range c.PodsOn("") {
		if node := pod.Status.NominatedNodeName; kube.Active(pod) && len(pod.Spec.SchedulingGates) == 0 {
			nominated[node] = append(nominated[node], pod)
		}
	}
	all, labelled := make([]fit.Node, len(nodes.Items)), map[string]labels.Set{}
	for i := range all {
		node := &nodes.Items[i]
		all[i] = fit.NewNode(node, append(c.PodsOn(node.Name), nominated[node.Name]...), needed(node.Name))
	}
	for i := range namespaces.Items {
		labelled[namespaces.Items[i].Name] = namespaces.Items[i].Labels
	}
	room := fit.NewCluster(all, labelled)

	waiting := nominated[""]
	slices.SortFunc(waiting, func(a, b *corev1.Pod) int { return cmp.Compare(a.UID, b.UID) })
	for _, pod := range waiting {
		room.Place(fit.Pod{Pod: pod})
	}
	return room, nil
}

// NodeLabels returns a lookup that reports false for a node which doesn't exist.
func (c *Cluster) NodeLabels(ctx context.Context) func(name string) (map[string]string, bool) {
	return func(name string) (map[string]string, bool) {
		var node corev1.Node
		err := c.cache.Get(ctx, client.ObjectKey{Name: name}, &node)
		return node.Labels, err == nil
	}
}
