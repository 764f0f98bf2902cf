package agent

import (
	"context"
	"hash/fnv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/config"
)

// refreshNodes brings up to date which nodes are served, and what hardware they have.
func (a *Agent) refreshNodes(ctx context.Context) error {
	cfg := a.opts.Config
	if cfg.Mode == config.AgentPool {
		return a.refreshPool(ctx)
	}
	n := a.nodes[cfg.Node]
	var err error
	if n.object == nil || byLabels(cfg.CPU) || byLabels(cfg.GPU) {
		var object corev1.Node
		if err = a.cluster.Get(ctx, client.ObjectKey{Name: n.name}, &object); err == nil {
			n.object = &object
		}
	}
	n.hardware = a.discover(n.object)
	return err
}

func (a *Agent) refreshPool(ctx context.Context) error {
	pool := a.opts.Config.Pool
	var list corev1.NodeList
	if err := a.cluster.List(ctx, &list, client.MatchingLabelsSelector{Selector: pool.Selector}); err != nil {
		return err
	}
	served := map[string]*node{}
	for i := range list.Items {
		object := &list.Items[i]
		if shardOf(object.Name, pool.Shards) != pool.Shard {
			continue
		}
		n := a.nodes[object.Name]
		if n == nil {
			n = a.newNode(object.Name)
		}
		n.object, n.hardware = object, a.discover(object)
		served[n.name] = n
	}
	a.each(func(n *node) {
		if served[n.name] == nil {
			n.release(ctx, "the node has left the agent's pool")
			n.report(ctx)
			a.metrics.forget(n.name)
		}
	})
	a.nodes = served
	return nil
}

func shardOf(node string, shards int) int {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(node))
	return int(int64(hash.Sum32()) % int64(shards))
}
