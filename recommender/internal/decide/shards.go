package decide

import (
	"slices"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// late says why nothing in a namespace may change, if its collector is behind the others.
func (c *cluster) late(namespace string) (model.Note, bool) {
	through, behind := c.behind[namespace]
	switch {
	case !behind:
		return model.Note{}, false
	case through.IsZero():
		return guard.Skip(model.CodeStale, "stale data: the namespace's shard has stored nothing yet"), true
	}
	return guard.Skip(model.CodeStale, "stale data: the namespace is collected only up to %s", through.UTC().Format(time.RFC3339)), true
}

// hasLatePods reports whether a node counts pods that may be gone. A shortage there is no reason to evict.
func (c *cluster) hasLatePods(node *model.Node) bool {
	return len(c.behind) > 0 && slices.ContainsFunc(c.podsOnNode[node.Name], func(pod *model.Pod) bool {
		_, behind := c.behind[pod.Namespace]
		return behind
	})
}

// markUnseen marks the pods of namespaces that are behind, or all if nothing has been collected since a time.
// The inventory's own time is that of the slowest shard, so fresh usage, which is stored after it, speaks for the others.
func markUnseen(pods []model.PodPlan, snapshot *model.Snapshot, since time.Time) {
	stopped := snapshot.Inventory.At.Before(since) && snapshot.Recent.To.Before(since)
	for i := range pods {
		_, behind := snapshot.Behind[pods[i].Workload.Namespace]
		pods[i].Unseen = stopped || behind
	}
}
