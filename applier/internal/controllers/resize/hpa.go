package resize

import (
	"context"
	"slices"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/tare-k8s/tare/applier/internal/loop"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// followHPAs reconciles the nodes of an HPA's pods as soon as it scales or is edited, since it acts on their requests within seconds.
func (c *Controller) followHPAs(m *loop.Manager, nodes *loop.Loop) error {
	targets := &loop.Loop{Name: "hpa-changes"}
	targets.Watch = func(ctx context.Context, _ loop.Queue) error {
		return c.Cluster.OnHPAChange(ctx, func(hpa *autoscalingv2.HorizontalPodAutoscaler) {
			target := hpa.Spec.ScaleTargetRef
			targets.Add(loop.Key{Namespace: hpa.Namespace, Name: target.Kind + "/" + target.Name}, 0)
		})
	}
	targets.Reconcile = func(ctx context.Context, key loop.Key) (time.Duration, error) {
		kind, name, _ := strings.Cut(key.Name, "/")
		pods, err := c.Cluster.PodsByOwner(ctx, key.Namespace)
		for _, pod := range pods[model.Ref{Kind: kind, Name: name}] {
			if pod.Spec.NodeName != "" {
				nodes.Add(loop.Key{Name: pod.Spec.NodeName}, 0)
			}
		}
		return 0, err
	}
	return m.AddLoop(targets)
}

// onlyForHPA narrows a proposal to the requests that an HPA needs back, which takes no plan. It reports false, and changes nothing, if there are none.
func onlyForHPA(p *guard.Proposal) bool {
	owed := func(c guard.Change) bool { return c.OwedToHPA(model.CPU) || c.OwedToHPA(model.Memory) }
	if !slices.ContainsFunc(p.Containers, owed) {
		return false
	}
	for c, r := range p.All {
		c.Excluded[r] = !c.OwedToHPA(r)
	}
	p.Guard()
	return true
}
