package plans

import (
	"maps"
	"slices"

	"github.com/tare-k8s/tare/internal/model"
)

// Pods lists the plans of all the pods that the run saw on the node, in any order.
func (n Node) Pods() []*model.PodPlan { return slices.Collect(maps.Values(n.pods)) }
