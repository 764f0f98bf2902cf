package evict

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/model"
)

// growth is what a node's autoscaler says of its pool. What it doesn't say counts as no.
type growth struct {
	// nodes is how many more like this one the pool may get.
	nodes int
	// why says what keeps it from getting more than that.
	why string
}

func noGrowth(format string, args ...any) growth { return growth{why: fmt.Sprintf(format, args...)} }

// growth asks anew in each pass, since the last eviction may have brought the pool to its limit.
func (p *pass) growth(ctx context.Context, name string) growth {
	if known, ok := p.pools[name]; ok {
		return known
	}
	var node corev1.Node
	switch err := p.Client.Get(ctx, client.ObjectKey{Name: name}, &node); {
	case err != nil:
		p.pools[name] = noGrowth("its node can't be read: %v", err)
	case node.Labels[model.KeyKarpenterPool] != "":
		p.pools[name] = karpenterGrowth(ctx, p.APIReader, &node)
	default:
		p.pools[name] = clusterAutoscalerGrowth(ctx, p.APIReader, &node, p.now)
	}
	return p.pools[name]
}
